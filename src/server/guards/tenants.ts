import type { AdmittedCall, Endpoint, InboundCall } from "../../bindings/endpoint.ts";
import { isObject } from "../../protocol/decode.ts";
import { invalidField } from "../../protocol/errors.ts";
import { authenticate, type Identity } from "../../security/authenticate.ts";
import type { AdmissionControl } from "./admission-control.ts";
import type { GuardedEndpoint } from "./guards.ts";
import { callerKey } from "./owners.ts";

/**
 * The endpoint that several agents share: each request goes to the one that its `tenant` names. That is in the body,
 * so unless an agent is open to all, a body is only read from someone whom at least one of the agents knows.
 */
export function byTenant(
  endpoints: ReadonlyMap<string, GuardedEndpoint>,
  admission: AdmissionControl,
  common: Omit<Endpoint, "admit">,
): Endpoint {
  const all = [...endpoints.values()];
  const schemes = all.flatMap(({ policy }) => policy?.schemes ?? []);
  const allNeedAuth = all.every(({ policy }) => policy);

  interface Identified {
    readonly to: GuardedEndpoint;
    readonly identity: Identity;
  }

  async function identify(inbound: InboundCall): Promise<Identified | undefined> {
    const failures: unknown[] = [];
    for (const to of all) {
      try {
        const identity = to.policy && (await authenticate(to.policy, inbound));
        if (identity) return { to, identity };
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
    return undefined;
  }

  const route = (inbound: InboundCall, identified?: Identified): AdmittedCall =>
    admitByTenant(identified?.identity, (tenant) => {
      const endpoint = tenant !== undefined && endpoints.get(tenant);
      if (!endpoint)
        throw invalidField("tenant", `must name one of this server's agents: ${[...endpoints.keys()].join(", ")}`);
      return endpoint === identified?.to ? endpoint.enter(inbound, identified.identity) : endpoint.admit(inbound);
    });

  return {
    ...common,
    admit: (inbound) =>
      allNeedAuth
        ? admission
            .authenticate(inbound, { schemes }, () => identify(inbound))
            .then((identified) => route(inbound, identified))
        : route(inbound),
  };
}

/** A call that is admitted once its request has said which agent it is for. */
export function admitByTenant(
  identity: Identity | undefined,
  admitTo: (tenant: string | undefined) => AdmittedCall | Promise<AdmittedCall>,
): AdmittedCall {
  let admitted: AdmittedCall | undefined;
  async function admit(request: unknown): Promise<AdmittedCall> {
    admitted = await admitTo(isObject(request) && typeof request.tenant === "string" ? request.tenant : undefined);
    return admitted;
  }
  return {
    callerKey: callerKey(identity),
    get extensions() {
      return admitted?.extensions ?? [];
    },
    unary: async (name, request) => (await admit(request)).unary(name, request),
    async *stream(name, request) {
      yield* (await admit(request)).stream(name, request);
    },
  };
}
