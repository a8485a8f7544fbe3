/** Takes one message to its agent, once, and commits what came of it before anyone is told. */
import type { Client } from "../../client/client.ts";
import { isConversational } from "../../protocol/conversational.ts";
import { A2AError, invalidField } from "../../protocol/errors.ts";
import { fold, TaskFold } from "../../protocol/fold.ts";
import { declaredRepeats, isUuid } from "../../protocol/repeats.ts";
import type { Message, StreamResponse, Task } from "../../protocol/schema.ts";
import type { SendMessageRequest } from "../../protocol/schema-requests.ts";
import { isTerminal } from "../../protocol/states.ts";
import type { Call } from "../../tasks/context.ts";
import { type Entry, type Relayed, submitted, type Turn } from "../../tasks/entries.ts";
import { claim } from "../../tasks/once.ts";
import { isPrivateContext, owns } from "../../tasks/ownership.ts";
import { type IdempotencyKey, idempotencyKeyOf, receiptOf } from "../../tasks/receipts.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import { checkHistoryLength, checkReferences } from "../../tasks/request-checks.ts";
import { createRelayed, fileReceipt, updateRelayed } from "../../tasks/transitions.ts";
import { ONLY_LINKS } from "../../tasks/views.ts";
import { addWebhookOfRepeat, checkWebhook, storedWebhook } from "../../tasks/webhooks/configs.ts";
import { IdMap } from "./id-map.ts";
import { firstPollDelay } from "./poller.ts";
import { idMapOf } from "./records.ts";
import { checkSameTask, isAbandoned, type Relay } from "./relay.ts";
import { wasRefused } from "./upstream-client.ts";

/** What the agent answered first, in the caller's ids. */
export interface Delivered {
  readonly event: StreamResponse;
  /** Left out for a bare reply. */
  readonly task?: { readonly idMap: IdMap; readonly seen: TaskFold };
}

/** Sends the request, and gives the reply or the first event. */
type Transmit = (client: Client, request: SendMessageRequest) => Promise<StreamResponse>;

/** A message that is ready to leave. */
interface Outgoing {
  readonly request: SendMessageRequest;
  readonly call: Call;
  readonly idempotencyKey: IdempotencyKey | undefined;
  /** The task that it answers. */
  readonly answered: TaskRecord | undefined;
  readonly contextId: string;
  readonly theirs: Message;
  readonly aliases: Relayed["aliases"];
}

/** Gives the task's record instead, if the message is a repeat of one that has a task. */
export async function deliver(
  relay: Relay,
  request: SendMessageRequest,
  call: Call,
  transmit: Transmit,
): Promise<Delivered | TaskRecord> {
  const { records, upstream, timeout, sendTimeout } = relay;
  const outgoing = await prepare(relay, request, call);
  const { idempotencyKey, answered } = outgoing;
  async function repeated(outcome: string): Promise<Delivered | TaskRecord> {
    if (!isUuid(outcome)) return { event: { message: JSON.parse(outcome) } };
    const record = await records.load(outcome, call.owner);
    const webhook = request.configuration?.taskPushNotificationConfig;
    if (webhook) await addWebhookOfRepeat(records.context, outcome, webhook, call);
    return record;
  }

  return upstream.use(async (client) => {
    const repeats = declaredRepeats(client.card);
    const terms = { isHarmless: repeats !== undefined, lasts: sendTimeout + timeout, patience: timeout };
    const attempt = idempotencyKey && (await claim(records.context, idempotencyKey, terms));
    if (typeof attempt === "string") return repeated(attempt);
    const { configuration, metadata } = request;
    const event = await transmit(client, {
      message: outgoing.theirs,
      metadata,
      configuration: configuration && { ...configuration, taskPushNotificationConfig: undefined },
    }).catch(async (error: unknown) => {
      if (wasRefused(error)) await attempt?.release();
      // An agent with an epoch forgets its messages when it restarts, which is a likely cause of this failure.
      else if (!repeats || repeats.epoch) await attempt?.lose();
      return upstream.fail(answered ? idMapOf(answered).error(error) : error);
    });
    const delivered = event.message
      ? await recordReply(relay, outgoing, event.message)
      : await recordTask(relay, outgoing, event, isConversational(client.card));
    // A repeat that went to the agent at the same time was recorded first.
    return delivered ?? deliver(relay, request, call, transmit);
  });
}

/** Checks the request, and replaces each id that the caller chose, so that no two callers' ids meet at the agent. */
async function prepare(relay: Relay, request: SendMessageRequest, call: Call): Promise<Outgoing> {
  const { records } = relay;
  const { message, configuration } = request;
  const { owner } = call;
  const webhook = configuration?.taskPushNotificationConfig;
  checkReferences(message);
  checkHistoryLength(configuration?.historyLength, "configuration.historyLength");
  if (webhook) await checkWebhook(records.context, webhook, "configuration.taskPushNotificationConfig.");
  const idempotencyKey = idempotencyKeyOf(owner, message);
  const messageId = idempotencyKey ? records.upstreamId(idempotencyKey.key) : crypto.randomUUID();
  const theirs: Message = { ...message, messageId };
  const aliases: Relayed["aliases"] = [[messageId, message.messageId]];

  const answered = message.taskId === undefined ? undefined : await records.load(message.taskId, owner);
  if (answered) {
    if ((message.contextId ?? answered.contextId) !== answered.contextId)
      throw invalidField("message.contextId", `is not the context of task ${answered.id}`);
    if (isAbandoned(answered)) throw new A2AError("UNSUPPORTED_OPERATION", `Task ${answered.id} has ended as failed`);
    const idMap = idMapOf(answered);
    await checkSameTask(relay, idMap);
    theirs.taskId = idMap.theirs.taskId;
    theirs.contextId = idMap.theirs.contextId;
    if (webhook) await records.webhooks.createTaskPushNotificationConfig({ ...webhook, taskId: answered.id }, call);
  } else if (message.contextId !== undefined) {
    // Strangers who pick the same guessable id must not share what the agent remembers.
    const isOwn = isPrivateContext(owner, message.contextId);
    theirs.contextId = isOwn ? await records.upstreamContextId(owner, message.contextId) : undefined;
  }
  if (message.referenceTaskIds) {
    const { store, views } = records.context;
    const heads = (await store.heads(message.referenceTaskIds.filter(isUuid))).filter((head) => owns(owner, head));
    const referenced = new Map((await views.of(heads, ONLY_LINKS)).map((each) => [each.id, each]));
    theirs.referenceTaskIds = message.referenceTaskIds.flatMap((id) => {
      const theirId = referenced.get(id)?.relayed?.taskId;
      if (theirId !== undefined) aliases.push([theirId, id]);
      return theirId ?? [];
    });
  }
  const contextId = answered?.contextId ?? message.contextId ?? records.context.ids.next();
  return { request, call, idempotencyKey, answered, contextId, theirs, aliases };
}

async function recordReply({ records }: Relay, outgoing: Outgoing, reply: Message): Promise<Delivered | undefined> {
  const { call, idempotencyKey, answered, contextId, theirs, aliases } = outgoing;
  const idMap = new IdMap("", contextId, { taskId: "", aliases });
  const message = { ...idMap.message(reply), taskId: reply.taskId && answered?.id };
  const receipt = receiptOf(idempotencyKey, JSON.stringify(message));
  const isNewContext = reply.contextId !== theirs.contextId && isPrivateContext(call.owner, contextId);
  const [filed] = await Promise.all([
    !receipt || records.context.log.commit(fileReceipt(receipt)),
    isNewContext && reply.contextId && records.saveContextId(call.owner, contextId, reply.contextId),
  ]);
  return filed ? { event: { message } } : undefined;
}

/** @param mayJoin Whether the agent may have given the message to a task that has a record already. */
async function recordTask(
  relay: Relay,
  outgoing: Outgoing,
  first: StreamResponse,
  mayJoin: boolean,
): Promise<Delivered | undefined> {
  const { records } = relay;
  const { request, call, idempotencyKey, contextId, aliases } = outgoing;
  const update = first.statusUpdate ?? first.artifactUpdate;
  const relayed = {
    taskId: first.task?.id ?? update?.taskId ?? "",
    contextId: (first.task ?? update)?.contextId,
    aliases,
  };
  // An agent may answer with another task than the one that was addressed.
  let record = outgoing.answered?.relayed?.taskId === relayed.taskId ? outgoing.answered : undefined;
  const taskId = record?.id ?? (mayJoin ? records.idOfRecord(call.owner, relayed.taskId) : records.context.ids.next());
  if (mayJoin) record ??= (await records.context.log.load(taskId))?.record;
  const earlier = record?.relayed;
  const idMap = new IdMap(
    taskId,
    contextId,
    earlier ? { ...earlier, aliases: [...earlier.aliases, ...aliases] } : relayed,
  );
  const turn: Turn = {
    message: { ...request.message, taskId, contextId },
    at: records.context.ids.time().timestamp,
    trace: call.trace,
  };
  const submittedTask: Task = { id: taskId, contextId, status: submitted(turn) };
  const event = idMap.event(first);
  const seen =
    fold(new TaskFold({ ...record?.fold.snapshot(0), ...submittedTask }), event) ?? new TaskFold(submittedTask);
  const task = event.task ?? seen.snapshot();
  const hook = request.configuration?.taskPushNotificationConfig;
  const terms = { receipt: receiptOf(idempotencyKey, taskId), nextLook: firstPollDelay(hook !== undefined) };
  const delivered = { event, task: { idMap, seen } };
  const { log, store, ids } = records.context;

  if (!record) {
    const entries = [{ turn }, { relayed }, ...records.entriesBetween(new TaskFold(submittedTask), task)];
    const webhook = hook && storedWebhook(taskId, hook, call);
    const write = createRelayed(
      { id: taskId, contextId, owner: call.owner },
      entries,
      { ...terms, webhook },
      ids.time(),
    );
    if (await log.commit(write)) return delivered;
    const isRepeat = idempotencyKey && (await store.receipt(idempotencyKey.key)) !== undefined;
    // Otherwise another message to the same task has made its record first.
    return isRepeat || !mayJoin ? undefined : recordTask(relay, outgoing, first, mayJoin);
  }
  for (;;) {
    // A turn is followed by a status, even one that equals the last.
    const before = new TaskFold({ ...record.fold.snapshot(0), status: { state: "TASK_STATE_UNSPECIFIED" } });
    const entries: Entry[] = isTerminal(record.state)
      ? [{ relayed }]
      : [{ turn }, { relayed }, ...records.entriesBetween(before, task)];
    if (await log.commit(updateRelayed(record, entries, terms, ids.time()))) return delivered;
    if (idempotencyKey && (await store.receipt(idempotencyKey.key)) !== undefined) return undefined;
    record = await records.load(taskId, call.owner);
  }
}
