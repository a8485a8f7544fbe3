import type * as sdk from "@a2a-js/sdk";
import type * as server from "@a2a-js/sdk/server";
import type { AgentCard, StreamResponse, Task } from "../../client/index.ts";
import type { TaskHandle } from "../../server/fetch/index.ts";

/** What an executor is told of one turn. */
export interface ExecutorTurn {
  readonly task: TaskHandle;
  /** In a later turn, the task as it was left, with the new message in its history. */
  readonly previous: Task | undefined;
  readonly references: readonly Task[] | undefined;
  readonly user: server.User;
}

/** Between one major version's objects and the wire's JSON. The SDK is the user's own copy, so `instanceof` holds. */
export interface Sdk {
  cardOf(card: sdk.AgentCard): AgentCard;
  contextOf(turn: ExecutorTurn): server.RequestContext;
  /** `undefined` for what is not an event of this version. */
  eventOf(event: server.AgentExecutionEvent): StreamResponse | undefined;
}
