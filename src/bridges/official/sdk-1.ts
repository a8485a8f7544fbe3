import * as sdk from "@a2a-js/sdk";
import * as server from "@a2a-js/sdk/server";
import type { Task } from "../../client/index.ts";
import { copyJson, decodeCard, decodeEvent, toJson } from "../../protocol/index.ts";
import type { Sdk } from "./sdk.ts";

const KINDS = ["task", "message", "statusUpdate", "artifactUpdate"];

/** The SDK reads `data: null` as no content, which no part of ours lacks. */
function restoreNulls(holders: (sdk.Message | sdk.Artifact | undefined)[]): void {
  for (const part of holders.flatMap((holder) => holder?.parts ?? [])) part.content ??= { $case: "data", value: null };
}

function taskOf(ours: Task): sdk.Task {
  const task = sdk.Task.fromJSON(ours);
  restoreNulls([task.status?.message, ...task.history, ...task.artifacts]);
  return task;
}

export const SDK_1: Sdk = {
  cardOf: (card) => decodeCard(toJson(sdk.AgentCard.toJSON(card))),

  contextOf({ task, previous, references, user }) {
    const { message, metadata, acceptedOutputModes } = task;
    const tenant = task.caller?.tenant;
    const request = sdk.SendMessageRequest.fromJSON({
      tenant,
      message,
      metadata,
      configuration: { acceptedOutputModes },
    });
    restoreNulls([request.message]);
    return new server.RequestContext(
      request,
      task.id,
      task.contextId,
      new server.ServerCallContext({
        user,
        tenant,
        requestedExtensions: [...task.extensions],
        requestedVersion: "1.0",
        state: new Map([[server.STATE_HEADERS_KEY, {}]]),
      }),
      previous && taskOf(copyJson(previous)),
      references?.map(taskOf),
    );
  },

  eventOf({ kind, data }) {
    if (!data || !KINDS.includes(kind)) return undefined;
    const payload = { $case: kind, value: data } as sdk.StreamResponse["payload"];
    return decodeEvent(toJson(sdk.StreamResponse.toJSON({ payload })));
  },
};
