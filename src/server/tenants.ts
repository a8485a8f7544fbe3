import type { Admitted, Endpoint } from "../bindings/endpoint.ts";
import { isObject } from "../protocol/decode.ts";
import { invalidField } from "../protocol/errors.ts";

/** The endpoint that several agents share: each request goes to the one that its `tenant` names. */
export function byTenant(endpoints: ReadonlyMap<string, Endpoint>, common: Omit<Endpoint, "admit">): Endpoint {
  return {
    limits: common.limits,
    expose: common.expose,
    admit(arrival) {
      let admitted: Admitted | undefined;
      async function admit(request: unknown): Promise<Admitted> {
        const endpoint = isObject(request) && typeof request.tenant === "string" && endpoints.get(request.tenant);
        if (!endpoint)
          throw invalidField("tenant", `must name one of this server's agents: ${[...endpoints.keys()].join(", ")}`);
        admitted = await endpoint.admit(arrival);
        return admitted;
      }
      return {
        get extensions() {
          return admitted?.extensions ?? [];
        },
        unary: async (name, request) => (await admit(request)).unary(name, request),
        async *stream(name, request) {
          yield* (await admit(request)).stream(name, request);
        },
      };
    },
  };
}
