/** The client of the official SDK, made to take and give the wire's JSON as ours does. */

import * as sdk from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";
import { GrpcTransportFactory } from "@a2a-js/sdk/client/grpc";
import { parseLegacyAgentCard } from "@a2a-js/sdk/compat/v0_3/client";

const Empty = { fromJSON: () => ({}), toJSON: () => ({}) };
const Webhook = sdk.TaskPushNotificationConfig;

/** The official message types of each operation, and its client's method where the name differs. */
export const OFFICIAL_TYPES = {
  sendMessage: { request: sdk.SendMessageRequest, response: sdk.SendMessageResponse },
  sendStreamingMessage: { request: sdk.SendMessageRequest, response: sdk.StreamResponse, stream: "sendMessageStream" },
  getTask: { request: sdk.GetTaskRequest, response: sdk.Task },
  listTasks: { request: sdk.ListTasksRequest, response: sdk.ListTasksResponse },
  cancelTask: { request: sdk.CancelTaskRequest, response: sdk.Task },
  subscribeToTask: { request: sdk.SubscribeToTaskRequest, response: sdk.StreamResponse, stream: "resubscribeTask" },
  createTaskPushNotificationConfig: { request: Webhook, response: Webhook },
  getTaskPushNotificationConfig: { request: sdk.GetTaskPushNotificationConfigRequest, response: Webhook },
  listTaskPushNotificationConfigs: {
    request: sdk.ListTaskPushNotificationConfigsRequest,
    response: sdk.ListTaskPushNotificationConfigsResponse,
    method: "listTaskPushNotificationConfig",
  },
  deleteTaskPushNotificationConfig: { request: sdk.DeleteTaskPushNotificationConfigRequest, response: Empty },
  getExtendedAgentCard: { request: sdk.GetExtendedAgentCardRequest, response: sdk.AgentCard },
};

/** The official client for one binding of the agent at `url`. */
export async function officialClient(url, binding, version = "1.0") {
  const legacyCompat = { enabled: version === "0.3" };
  const transports = [JsonRpcTransportFactory, RestTransportFactory, GrpcTransportFactory].map(
    (Factory) => new Factory({ legacyCompat }),
  );
  const factory = new ClientFactory({
    transports: transports.filter((transport) => transport.protocolName === binding),
  });
  if (!legacyCompat.enabled) return factory.createFromUrl(url);
  const { supportedInterfaces: _, ...card } = await (await fetch(`${url}/${sdk.AGENT_CARD_PATH}`)).json();
  return factory.createFromAgentCard(parseLegacyAgentCard(card));
}

/** Its eleven operations under the spec's names. Errors stay the official ones. */
export async function connectOfficial(url, { binding, version, headers: standing = {} }) {
  const client = await officialClient(url, binding, version);
  const operations = Object.entries(OFFICIAL_TYPES).map(([name, { request, response, stream, method = name }]) => {
    const options = ({ headers = {}, extensions = [] } = {}) => ({
      serviceParameters: { ...standing, ...headers, ...(extensions.length && { "A2A-Extensions": extensions.join() }) },
    });
    async function* events(json, call) {
      for await (const event of client[stream](request.fromJSON(json), options(call))) yield response.toJSON(event);
    }
    async function reply(json = {}, call = {}) {
      if (name === "getExtendedAgentCard") return response.toJSON(await client.getAgentCard(options(call)));
      const result = await client[method](request.fromJSON(json), options(call));
      if (name !== "sendMessage") return response.toJSON(result);
      return "messageId" in result ? { message: sdk.Message.toJSON(result) } : { task: sdk.Task.toJSON(result) };
    }
    return [name, stream ? events : reply];
  });
  return Object.fromEntries(operations);
}
