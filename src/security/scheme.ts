import type { Arrival } from "../bindings/endpoint.ts";
import type { SecurityScheme } from "../protocol/schema-card.ts";

/** Who is calling. It is stored with the task, as JSON and without the credential that proved it. */
export interface Caller {
  /** Stable, and unique under its scheme. Tasks belong to it. */
  id: string;
}

/** A caller, and the credential that it showed. */
export interface Proof<C> {
  readonly caller: C;
  readonly credential: string;
}

/** One way to authenticate. The same declaration goes on the card and is enforced on every binding. */
export interface Scheme<C = Caller> {
  /** Its key in the card's `securitySchemes`. Callers belong to it: renaming it makes them strangers to their tasks. */
  readonly name: string;
  readonly declaration: SecurityScheme;
  /** The `WWW-Authenticate` value of a refusal. */
  readonly challenge: string;
  /** `undefined` when the call has no valid credential of this kind. */
  verify(arrival: Arrival): Promise<Proof<C> | undefined>;
}
