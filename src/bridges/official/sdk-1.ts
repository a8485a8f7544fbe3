import * as sdk from "@a2a-js/sdk";
import * as server from "@a2a-js/sdk/server";
import { decodeReply } from "../../protocol/decode.ts";
import { copyJson, toJson } from "../../protocol/json.ts";
import { StreamResponse } from "../../protocol/schema.ts";
import { AgentCard } from "../../protocol/schema-card.ts";
import type { Sdk } from "./sdk.ts";

export const SDK_1: Sdk = {
  cardOf: (card) => decodeReply(AgentCard, toJson(sdk.AgentCard.toJSON(card))),

  contextOf({ task, previous, references, user }) {
    const { message, metadata, acceptedOutputModes } = task;
    const tenant = task.caller?.tenant;
    return new server.RequestContext(
      sdk.SendMessageRequest.fromJSON({ tenant, message, metadata, configuration: { acceptedOutputModes } }),
      task.id,
      task.contextId,
      new server.ServerCallContext({
        user,
        tenant,
        requestedExtensions: [...task.extensions],
        requestedVersion: "1.0",
        state: new Map([[server.STATE_HEADERS_KEY, {}]]),
      }),
      previous && sdk.Task.fromJSON(copyJson(previous)),
      references?.map((each) => sdk.Task.fromJSON(each)),
    );
  },

  eventOf({ kind, data }) {
    if (!data || !StreamResponse.choices.some(({ name }) => name === kind)) return undefined;
    const payload = { $case: kind, value: data } as sdk.StreamResponse["payload"];
    return decodeReply(StreamResponse, toJson(sdk.StreamResponse.toJSON({ payload })));
  },
};
