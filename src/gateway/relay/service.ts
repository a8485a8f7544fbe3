/** The eleven operations, over the gateway's client of one agent. */

import { A2AError } from "../../protocol/errors.ts";
import type { RequestOf, Service } from "../../protocol/operations.ts";
import type { Task } from "../../protocol/schema.ts";
import type { AgentCard } from "../../protocol/schema-card.ts";
import type { SendMessageRequest, SendMessageResponse } from "../../protocol/schema-requests.ts";
import { isSettled, isTerminal } from "../../protocol/states.ts";
import { withForwardedCaller } from "../../security/forwarded-caller.ts";
import type { GuardedCall } from "../../server/guards/guards.ts";
import type { Call } from "../../tasks/context.ts";
import { listTasks } from "../../tasks/list.ts";
import { TaskRecord } from "../../tasks/record.ts";
import { checkHistoryLength } from "../../tasks/request-checks.ts";
import { lookAgainIn } from "../../tasks/transitions.ts";
import { checkSkills } from "../access.ts";
import type { GatewayContext } from "../context.ts";
import { deliver } from "./delivery.ts";
import { firstPollDelay } from "./poller.ts";
import { idMapOf, ownerAt } from "./records.ts";
import { type Relay, refreshTask } from "./relay.ts";
import { follow, sendStreaming, subscribe } from "./streams.ts";

/** @param present Rewrites and signs a card of the agent. */
export function relayedService(
  gateway: GatewayContext,
  relay: Relay,
  present: (own: AgentCard, call: GuardedCall) => Promise<AgentCard>,
): Service<GuardedCall> {
  const { records, upstream, timeout } = relay;
  const { context, webhooks } = records;
  const { agent } = upstream;
  const inner = (call: GuardedCall): Call => new RelayedCall(call, ownerAt(agent, call.owner));

  function sending(request: SendMessageRequest, call: GuardedCall): SendMessageRequest {
    checkSkills(gateway, agent, call.caller, request);
    return withForwardedCaller(request, gateway.options.namesCaller?.(agent) === true ? call.caller : undefined);
  }

  return {
    sendMessage: (request, call) => send(relay, sending(request, call), inner(call)),
    sendStreamingMessage: (request, call) => sendStreaming(relay, sending(request, call), inner(call)),
    subscribeToTask: ({ id }, call) => subscribe(relay, id, inner(call)),
    cancelTask: (request, call) => cancel(relay, request, inner(call)),
    listTasks: (request, call) => listTasks(context, request, inner(call)),
    getTaskPushNotificationConfig: (request, call) => webhooks.getTaskPushNotificationConfig(request, inner(call)),
    listTaskPushNotificationConfigs: (request, call) => webhooks.listTaskPushNotificationConfigs(request, inner(call)),
    deleteTaskPushNotificationConfig: (request, call) =>
      webhooks.deleteTaskPushNotificationConfig(request, inner(call)),

    async getTask({ id, historyLength }, call) {
      checkHistoryLength(historyLength);
      return refreshTask(relay, await records.load(id, inner(call).owner), {
        historyLength,
        extensions: call.extensions,
      });
    },

    async createTaskPushNotificationConfig(config, call) {
      const created = await webhooks.createTaskPushNotificationConfig(config, inner(call));
      await context.log.commit(lookAgainIn(created.taskId ?? "", firstPollDelay(true)));
      return created;
    },

    async getExtendedAgentCard(_request, call) {
      if (!gateway.policy) throw new A2AError("UNSUPPORTED_OPERATION", "This agent has no extended card");
      // A client that signs in only after it has read the card has no other way to the skills.
      if (!agent.card.capabilities.extendedAgentCard) return present(agent.card, call);
      return present(
        await upstream.use((client) => client.getExtendedAgentCard({}, { timeout }).catch(upstream.fail)),
        call,
      );
    },
  };
}

/** A call, with the owner under which the gateway keeps its records. */
class RelayedCall implements Call {
  readonly owner: Call["owner"];
  readonly trace: Call["trace"];
  readonly caller: Call["caller"];
  readonly extensions: Call["extensions"];
  readonly version: Call["version"];
  readonly #call: Call;

  constructor(call: Call, owner: Call["owner"]) {
    this.#call = call;
    this.owner = owner;
    this.trace = call.trace;
    this.caller = call.caller;
    this.extensions = call.extensions;
    this.version = call.version;
  }

  get signal(): AbortSignal {
    return this.#call.signal;
  }
}

/** It goes on when the caller leaves, so that the task is recorded and a repeat finds it. */
async function send(relay: Relay, request: SendMessageRequest, call: Call): Promise<SendMessageResponse> {
  const { returnImmediately, historyLength } = request.configuration ?? {};
  const timeout = returnImmediately ? relay.timeout : relay.sendTimeout;
  const how = { timeout, extensions: relay.upstream.optional(call.extensions) };
  const outcome = await deliver(relay, request, call, (client, theirs) => client.sendMessage(theirs, how));
  if (!(outcome instanceof TaskRecord)) return outcome.event;
  const read = { historyLength, extensions: call.extensions };
  const task = await refreshTask(relay, outcome, read);
  if (returnImmediately || isSettled(task.status.state)) return { task };
  for await (const { task, statusUpdate } of follow(relay, outcome, call)) {
    const status = (task ?? statusUpdate)?.status;
    if (status && isSettled(status.state)) break;
  }
  return { task: await refreshTask(relay, await relay.records.load(outcome.id, call.owner), read) };
}

async function cancel(relay: Relay, { id, metadata }: RequestOf<"cancelTask">, call: Call): Promise<Task> {
  const { records, upstream, timeout } = relay;
  const record = await records.load(id, call.owner);
  const idMap = idMapOf(record);
  // Reading it first makes sure that the agent's id still means this task.
  const before = await refreshTask(relay, record, call);
  if (before.status.state === "TASK_STATE_CANCELED") return before;
  if (isTerminal(before.status.state))
    throw new A2AError("TASK_NOT_CANCELABLE", `Task ${id} has already ended`, { metadata: { taskId: id } });
  const how = { timeout, extensions: upstream.optional(call.extensions) };
  const theirs = await upstream.use((client) =>
    client
      .cancelTask({ id: idMap.theirs.taskId, metadata }, how)
      .catch((error: unknown) => upstream.fail(idMap.error(error))),
  );
  const task = idMap.task(theirs);
  if (isTerminal(task.status.state)) await records.updateLatest(task);
  return task;
}
