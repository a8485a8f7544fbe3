/** What the registry knows, as the gateway and the operator's policies see it. */
import type { AgentCard } from "../protocol/schema-card.ts";
import type { Caller } from "../security/scheme.ts";
import type { CardSignature } from "../security/signatures/verify-card.ts";

/** Each agent is served at this path, followed by its slug. */
export const AGENTS_PATH = "/agents";

/** An agent as it was last seen. A change makes a new object. */
export interface RegisteredAgent {
  /** Its name at this hub, in lower-case ASCII. Once it is removed, another agent may get the slug. */
  readonly slug: string;
  /** Stands for this slug with this owner and this `url`, on every replica. Keep whatever is the agent's under it. */
  readonly id: string;
  /** Where the agent itself is. Callers are not told. */
  readonly url: string;
  /** The `id` of the publisher that registered it, or `undefined` for an agent that the hub's options name. */
  readonly publisher: string | undefined;
  /** The catalog that it was imported from. */
  readonly catalog: string | undefined;
  /** The agent's own card, in the form of 1.0. */
  readonly card: AgentCard;
  /** The card as it came, where a catalog held it in place of an address to fetch it from. */
  readonly held?: Readonly<Record<string, unknown>>;
  /** Where the card sends calls. No other agent's goes there. */
  readonly endpoints: readonly string[];
  readonly signature: CardSignature["status"];
  /** Whether its card could be fetched at the last try. */
  readonly alive: boolean;
  /** When its card last changed, in milliseconds since 1970. */
  readonly updatedAt: number;
}

/** What a policy is asked. Without `skill`, the question is whether the caller may use the agent at all. */
export interface Use {
  /** `undefined` at a hub without `auth`. */
  readonly caller: Caller | undefined;
  readonly agent: RegisteredAgent;
  /** A skill's id. */
  readonly skill?: string;
}

/** The registered agents. Reading costs no I/O. */
export interface Directory {
  /** Whether or not anyone may use it. Answer a caller who may not as if there were no such agent. */
  get(slug: string): RegisteredAgent | undefined;
  /** Whether the caller may use the agent, and one of its skills at least. */
  isOpenTo(slug: string, caller: Caller | undefined): boolean;
  /** For a caller to whom the agent is open. */
  mayUse(use: Required<Use>): boolean;
  /** Tells of each agent that is added, changed or (as `undefined`) removed, on any replica. Gives the way to stop. */
  watch(listener: (slug: string, agent: RegisteredAgent | undefined) => void): () => void;
}
