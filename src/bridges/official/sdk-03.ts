import * as server from "@a2a-js/sdk/server";
import { cardFromV03, eventFromV03, eventToV03 } from "../../bindings/v03/index.ts";
import type { Sdk } from "./sdk.ts";

const KINDS = ["task", "message", "status-update", "artifact-update"];

/** This is compiled against the types of 1.x, whose constructors take other arguments. */
export const SDK_03: Sdk = {
  cardOf: cardFromV03,

  contextOf: ({ task, previous, references, user }) =>
    Reflect.construct(server.RequestContext, [
      eventToV03({ message: task.message }),
      task.id,
      task.contextId,
      previous && eventToV03({ task: previous }),
      references?.map((each) => eventToV03({ task: each })),
      Reflect.construct(server.ServerCallContext, [[...task.extensions], user]),
    ]),

  eventOf: (event) => (KINDS.includes(event.kind) && !event.data ? eventFromV03(event) : undefined),
};
