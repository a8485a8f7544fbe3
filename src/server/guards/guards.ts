import { type AdmittedCall, type Endpoint, type InboundCall, statedVersion } from "../../bindings/endpoint.ts";
import { EXTENSIONS_HEADER_03 } from "../../bindings/v03/server.ts";
import { decode } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import {
  OPERATIONS,
  type OperationName,
  PROTOCOL_VERSION,
  type Service,
  type StreamingName,
  type UnaryName,
  type Version,
} from "../../protocol/operations.ts";
import type { StreamResponse } from "../../protocol/schema.ts";
import type { AgentExtension } from "../../protocol/schema-card.ts";
import type { MessageOf } from "../../protocol/shape.ts";
import { authenticate, type Identity } from "../../security/authenticate.ts";
import { type AuthPolicy, scopeRefusal } from "../../security/policy.ts";
import type { Caller } from "../../security/scheme.ts";
import type { Owner } from "../../store/ports/index.ts";
import type { Logger } from "../../system/logger.ts";
import type { Call } from "../../tasks/context.ts";
import { telemetry } from "../../telemetry/switch.ts";
import { isForwarded } from "../http/forwarded.ts";
import type { AdmissionControl } from "./admission-control.ts";
import type { Audited } from "./audit.ts";
import { GuardedStream } from "./guarded-stream.ts";
import { callerKey, tenantKey } from "./owners.ts";

/** A call that has passed the guards. */
export interface GuardedCall extends Call {
  readonly inbound: InboundCall;
}

/** A service, and the rules for calling it. */
export interface GuardOptions {
  readonly service: Service<GuardedCall>;
  readonly agentId: string;
  /** The `tenant` that merely names this agent. */
  readonly slug: string;
  readonly policy: AuthPolicy | undefined;
  readonly admission: AdmissionControl;
  readonly versions: readonly Version[];
  readonly extensions?: readonly AgentExtension[];
  /** All unauthenticated calls come from one person, who may list every task. */
  readonly singleUser?: boolean;
  readonly limits: WireLimits;
  readonly logger: Logger;
}

export interface GuardedEndpoint extends Endpoint {
  readonly policy: AuthPolicy | undefined;
  /** Like `admit`, for a call that has already been authenticated under `policy`. */
  enter(inbound: InboundCall, identity: Identity | undefined): AdmittedCall;
}

/** Puts a service behind authentication, limits, version and extension negotiation, and validation, for any binding. */
export function guard(options: GuardOptions): GuardedEndpoint {
  const { agentId: agent, policy, admission, limits, logger } = options;
  const enter = (inbound: InboundCall, identity?: Identity): AdmittedCall => {
    const call = new CheckedCall(options, inbound, identity).enter();
    return telemetry ? telemetry.serving(call, agent) : call;
  };
  function admit(inbound: InboundCall): AdmittedCall | Promise<AdmittedCall> {
    if (!policy) return enter(inbound);
    return admission
      .authenticate(inbound, { agent, schemes: policy.schemes }, () => authenticate(policy, inbound))
      .then((identity) => enter(inbound, identity));
  }
  return { limits, policy, enter, admit, expose: (error) => expose(error, logger) };
}

/** The fields by which a request or an answer names a task. */
interface AboutTask {
  readonly id?: string;
  readonly taskId?: string;
  readonly task?: { readonly id?: string };
  readonly message?: { readonly taskId?: string };
}

function taskIdOf({ taskId, id, task, message }: AboutTask): string | undefined {
  return taskId ?? id ?? task?.id ?? message?.taskId;
}

export function expose(err: unknown, logger: Logger): A2AError {
  if (err instanceof A2AError) return err;
  const reference = crypto.randomUUID();
  logger.error({ err, reference }, "A request failed");
  return new A2AError("INTERNAL", `The agent could not answer. Its log has the cause, under reference ${reference}.`);
}

/** How long an open stream goes on the last check of its credentials. */
const RECHECK_AFTER = 60_000;
const NONE: readonly string[] = [];

class CheckedCall implements AdmittedCall, GuardedCall {
  readonly inbound: InboundCall;
  readonly caller: Caller | undefined;
  readonly extensions: readonly string[];
  owner: Owner;
  version: Version | undefined;
  readonly #options: GuardOptions;
  readonly #identity: Identity | undefined;
  #taskId: string | undefined;

  constructor(options: GuardOptions, inbound: InboundCall, identity: Identity | undefined) {
    this.#options = options;
    this.#identity = identity;
    this.inbound = inbound;
    this.caller = identity?.caller;
    const tenant = this.caller?.tenant === undefined ? "" : tenantKey(this.caller.tenant);
    // A call that a tunnel or a proxy passed on reaches loopback too, but may be anyone's.
    const isTheUser = options.singleUser && !isForwarded(inbound);
    this.owner = { agent: options.agentId, tenant, caller: callerKey(identity, isTheUser) };
    this.extensions = activeExtensions(options.extensions, inbound);
  }

  get callerKey(): string {
    return this.owner.caller;
  }

  get signal(): AbortSignal {
    return this.inbound.signal;
  }

  /** What can be refused before the body is read. */
  enter(): this {
    const { admission, policy, agentId } = this.#options;
    try {
      admission.countCall(this.inbound, agentId, this.owner.caller);
      const refusal = policy && scopeRefusal(policy, this.caller);
      if (refusal) throw refusal;
      return this;
    } catch (error) {
      throw this.#failed(undefined, error);
    }
  }

  useVersion(version: Version): void {
    const { versions } = this.#options;
    const stated = statedVersion(this.inbound);
    const refuse = (message: string): unknown => this.#failed(undefined, versionRefusal(message, versions));
    if (!versions.includes(version))
      throw refuse(
        `This is a call of A2A version ${version}, and this agent speaks ${PROTOCOL_VERSION}. Upgrade the client.`,
      );
    if (!/^\s*(0\.[23](\.\d+)?\s*)?$/.test(stated))
      throw refuse(
        `This is a call of A2A version ${version}, but its A2A-Version says ${JSON.stringify(stated.slice(0, 20))}`,
      );
    this.version = version;
  }

  unary(name: UnaryName, raw: unknown): Promise<object> {
    const { service, admission } = this.#options;
    try {
      const answer: Promise<object> = service[name](this.#check(name, raw), this);
      if (!this.caller && admission.audit.level !== "all") return answer;
      return answer.then(
        (value) => this.#served(name, value),
        (error) => Promise.reject(this.#failed(name, error)),
      );
    } catch (error) {
      return Promise.reject(this.#failed(name, error));
    }
  }

  stream(name: StreamingName, raw: unknown): AsyncIterable<StreamResponse> {
    const { service, admission } = this.#options;
    try {
      const events = service[name](this.#check(name, raw), this)[Symbol.asyncIterator]();
      return new GuardedStream(events, {
        release: admission.streams.open(this.caller ? this.owner.caller : "", this.signal),
        trustedUntil: this.#identity && trustEnds(this.#identity),
        reauthenticate: () => this.#reauthenticate(),
        onFirstEvent: (event) => this.#served(name, event),
        onError: (error) => this.#failed(name, error),
      });
    } catch (error) {
      this.#failed(name, error);
      return { [Symbol.asyncIterator]: () => ({ next: () => Promise.reject(error) }) };
    }
  }

  /** Until when the call's credentials count, if they still are this caller's and let it in. */
  async #reauthenticate(): Promise<number | undefined> {
    const { policy } = this.#options;
    const identity = policy && (await authenticate(policy, this.inbound).catch(() => undefined));
    if (!identity || callerKey(identity) !== this.owner.caller || scopeRefusal(policy, identity.caller))
      return undefined;
    const until = trustEnds(identity);
    return until > Date.now() ? until : undefined;
  }

  #served<T extends object>(operation: OperationName, answer: T): T {
    const { audit } = this.#options.admission;
    if (audit.level !== "all") return answer;
    this.#taskId ??= taskIdOf(answer);
    audit.served(this.#audited(operation));
    return answer;
  }

  #failed(operation: OperationName | undefined, error: unknown): unknown {
    const { audit } = this.#options.admission;
    if (!operation || audit.records(error)) audit.failed(this.#audited(operation), error);
    return error;
  }

  #audited(operation: OperationName | undefined): Audited {
    const { agentId: agent, admission } = this.#options;
    return {
      agent,
      operation,
      identity: this.#identity,
      taskId: this.#taskId,
      address: admission.addressOf(this.inbound),
    };
  }

  /** The request, decoded by the shape that the table pairs with the service's method of this name. */
  #check(name: OperationName, raw: unknown): never {
    const { limits, slug, extensions, versions } = this.#options;
    if (!this.version) checkVersion(statedVersion(this.inbound) || "0.3", versions);
    if (extensions && (name === "sendMessage" || name === "sendStreamingMessage"))
      checkRequired(extensions, this.extensions);
    const request = decode(OPERATIONS[name].request as MessageOf<AboutTask & { tenant?: string }>, raw, limits);
    this.#taskId = taskIdOf(request);
    const { tenant = slug } = request;
    if (tenant !== slug && tenant !== this.caller?.tenant) {
      if (this.caller?.tenant !== undefined)
        throw new A2AError("PERMISSION_DENIED", "Your credentials belong to another tenant than the request names");
      this.owner = { ...this.owner, tenant: tenantKey(tenant) };
    }
    return request as never;
  }
}

/** Those of the agent's extensions that the call asks for. */
function activeExtensions(declared: readonly AgentExtension[] | undefined, inbound: InboundCall): readonly string[] {
  if (!declared) return NONE;
  const header = inbound.header("a2a-extensions") ?? inbound.header(EXTENSIONS_HEADER_03);
  if (header === undefined) return NONE;
  const asked = header.split(",").map((uri) => uri.trim());
  return declared.flatMap(({ uri }) => (uri && asked.includes(uri) ? uri : []));
}

function trustEnds({ expiresAt = Infinity }: Identity): number {
  return Math.min(expiresAt, Date.now() + RECHECK_AFTER);
}

function versionRefusal(message: string, versions: readonly Version[]): A2AError {
  return new A2AError("VERSION_NOT_SUPPORTED", message, { metadata: { supportedVersions: versions.join(", ") } });
}

function checkVersion(version: string, versions: readonly Version[]): void {
  if (version === PROTOCOL_VERSION || /^\s*1\.0(\.\d+)?\s*$/.test(version)) return;
  throw versionRefusal(
    `This agent answers this call in A2A ${PROTOCOL_VERSION}, not ${JSON.stringify(version.slice(0, 20))}. Send the header "A2A-Version: ${PROTOCOL_VERSION}"; without it, a request counts as 0.3.`,
    versions,
  );
}

function checkRequired(declared: readonly AgentExtension[], active: readonly string[]): void {
  const missing = declared.filter(({ uri = "", required }) => required && !active.includes(uri)).map(({ uri }) => uri);
  if (missing.length === 0) return;
  throw new A2AError(
    "EXTENSION_SUPPORT_REQUIRED",
    `This agent needs the header "A2A-Extensions: ${missing.join(", ")}"`,
  );
}
