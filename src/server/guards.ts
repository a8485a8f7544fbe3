import type { Admitted, Arrival, Endpoint } from "../bindings/endpoint.ts";
import type { Call } from "../engine/core.ts";
import type { Logger } from "../engine/settings.ts";
import { decode } from "../protocol/decode.ts";
import { A2AError } from "../protocol/errors.ts";
import type { WireLimits } from "../protocol/limits.ts";
import {
  OPERATIONS,
  type OperationName,
  PROTOCOL_VERSION,
  type Service,
  type StreamingName,
  type UnaryName,
} from "../protocol/operations.ts";
import type { StreamResponse } from "../protocol/schema.ts";
import type { AgentExtension } from "../protocol/schema-card.ts";
import type { MessageOf } from "../protocol/shape.ts";
import { authenticate, type Identity } from "../security/authenticate.ts";
import type { Caller, Scheme } from "../security/scheme.ts";
import type { Owner } from "../store/port.ts";
import { callerKey, tenantKey } from "./owners.ts";

/** A call that has passed the guards. */
export interface GuardedCall extends Call {
  readonly arrival: Arrival;
}

/** A service, and the rules for calling it. */
export interface Guarded {
  readonly service: Service<GuardedCall>;
  readonly agentId: string;
  /** The `tenant` that merely names this agent. */
  readonly slug: string;
  readonly auth?: Scheme<unknown>;
  readonly extensions?: readonly AgentExtension[];
  /** All unauthenticated calls come from one person, who may list every task. */
  readonly singleUser?: boolean;
  readonly limits: WireLimits;
  readonly logger: Logger;
}

/** Puts a service behind authentication, version and extension negotiation, and validation, for any binding. */
export function guard(guarded: Guarded): Endpoint {
  const { auth, limits, logger } = guarded;
  return {
    limits,
    admit: (arrival) =>
      auth
        ? authenticate(auth, arrival).then((identity) => new Admission(guarded, arrival, identity))
        : new Admission(guarded, arrival, undefined),
    expose: (error) => expose(error, logger),
  };
}

export function expose(err: unknown, logger: Logger): A2AError {
  if (err instanceof A2AError) return err;
  const reference = crypto.randomUUID();
  logger.error({ err, reference }, "A request failed");
  return new A2AError("INTERNAL", `The agent could not answer. Its log has the cause, under reference ${reference}.`);
}

const NONE: readonly string[] = [];

class Admission implements Admitted, GuardedCall {
  readonly arrival: Arrival;
  readonly caller: Caller | undefined;
  readonly extensions: readonly string[];
  owner: Owner;
  readonly #guarded: Guarded;

  constructor(guarded: Guarded, arrival: Arrival, identity: Identity | undefined) {
    this.#guarded = guarded;
    this.arrival = arrival;
    this.caller = identity?.caller;
    this.owner = { agent: guarded.agentId, tenant: "", caller: callerKey(identity, guarded.singleUser) };
    const asked =
      guarded.extensions &&
      arrival
        .header("a2a-extensions")
        ?.split(",")
        .map((uri) => uri.trim());
    this.extensions = asked
      ? (guarded.extensions ?? []).flatMap(({ uri }) => (uri && asked.includes(uri) ? uri : []))
      : NONE;
  }

  get signal(): AbortSignal {
    return this.arrival.signal;
  }

  unary(name: UnaryName, raw: unknown): Promise<object> {
    try {
      return this.#guarded.service[name](this.#check(name, raw), this);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  stream(name: StreamingName, raw: unknown): AsyncIterable<StreamResponse> {
    try {
      return this.#guarded.service[name](this.#check(name, raw), this);
    } catch (error) {
      return { [Symbol.asyncIterator]: () => ({ next: () => Promise.reject(error) }) };
    }
  }

  /** The request, decoded by the shape that the table pairs with the service's method of this name. */
  #check(name: OperationName, raw: unknown): never {
    const { limits, slug, extensions } = this.#guarded;
    checkVersion(this.arrival.header("a2a-version") || this.arrival.query?.get("A2A-Version") || "0.3");
    if (extensions && (name === "sendMessage" || name === "sendStreamingMessage"))
      checkRequired(extensions, this.extensions);
    const request = decode(OPERATIONS[name].request as MessageOf<{ tenant?: string }>, raw, limits);
    if (request.tenant !== undefined && request.tenant !== slug)
      this.owner = { ...this.owner, tenant: tenantKey(request.tenant) };
    return request as never;
  }
}

function checkVersion(version: string): void {
  if (version === PROTOCOL_VERSION || /^\s*1\.0(\.\d+)?\s*$/.test(version)) return;
  throw new A2AError(
    "VERSION_NOT_SUPPORTED",
    `This agent speaks A2A ${PROTOCOL_VERSION}, not ${JSON.stringify(version.slice(0, 20))}. Send the header "A2A-Version: ${PROTOCOL_VERSION}"; without it, a request counts as 0.3.`,
    { metadata: { supportedVersions: PROTOCOL_VERSION } },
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
