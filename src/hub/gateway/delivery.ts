/** Takes one message to its agent, once, and commits what came of it before anyone is told. */
import type { Client } from "../../client/client.ts";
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
import { namesOf } from "./ledger.ts";
import { wasRefused } from "./line.ts";
import { Names } from "./names.ts";
import { confirm, isAbandoned, type Relay } from "./relay.ts";
import { firstLook } from "./tracker.ts";

/** What the agent answered first, in the caller's ids. */
export interface Delivered {
  readonly event: StreamResponse;
  /** Left out for a bare reply. */
  readonly task?: { readonly names: Names; readonly seen: TaskFold };
}

/** Sends the request, and gives the reply or the first event. */
type Transmit = (client: Client, request: SendMessageRequest) => Promise<StreamResponse>;

/** A message that is ready to leave. */
interface Outgoing {
  readonly request: SendMessageRequest;
  readonly call: Call;
  readonly identity: IdempotencyKey | undefined;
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
  const { ledger, line, timeout, sendTimeout } = relay;
  const outgoing = await prepare(relay, request, call);
  const { identity, answered } = outgoing;
  async function repeated(outcome: string): Promise<Delivered | TaskRecord> {
    if (!isUuid(outcome)) return { event: { message: JSON.parse(outcome) } };
    const record = await ledger.load(outcome, call.owner);
    const webhook = request.configuration?.taskPushNotificationConfig;
    if (webhook) await addWebhookOfRepeat(ledger.context, outcome, webhook, call);
    return record;
  }

  return line.use(async (client) => {
    const repeats = declaredRepeats(client.card);
    const terms = { isHarmless: repeats !== undefined, lasts: sendTimeout + timeout, patience: timeout };
    const attempt = identity && (await claim(ledger.context, identity, terms));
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
      return line.fail(answered ? namesOf(answered).error(error) : error);
    });
    const delivered = await (event.message
      ? keepReply(relay, outgoing, event.message)
      : keepTask(relay, outgoing, event));
    // A repeat that went to the agent at the same time was recorded first.
    return delivered ?? deliver(relay, request, call, transmit);
  });
}

/** Checks the request, and replaces each id that the caller chose, so that no two callers' ids meet at the agent. */
async function prepare(relay: Relay, request: SendMessageRequest, call: Call): Promise<Outgoing> {
  const { ledger } = relay;
  const { message, configuration } = request;
  const { owner } = call;
  const webhook = configuration?.taskPushNotificationConfig;
  checkReferences(message);
  checkHistoryLength(configuration?.historyLength, "configuration.historyLength");
  if (webhook) await checkWebhook(ledger.context, webhook, "configuration.taskPushNotificationConfig.");
  const identity = idempotencyKeyOf(owner, message);
  const messageId = identity ? ledger.disguise(identity.key) : crypto.randomUUID();
  const theirs: Message = { ...message, messageId };
  const aliases: Relayed["aliases"] = [[messageId, message.messageId]];

  const answered = message.taskId === undefined ? undefined : await ledger.load(message.taskId, owner);
  if (answered) {
    if ((message.contextId ?? answered.contextId) !== answered.contextId)
      throw invalidField("message.contextId", `is not the context of task ${answered.id}`);
    if (isAbandoned(answered)) throw new A2AError("UNSUPPORTED_OPERATION", `Task ${answered.id} has ended as failed`);
    const names = namesOf(answered);
    await confirm(relay, names);
    theirs.taskId = names.theirs.taskId;
    theirs.contextId = names.theirs.contextId;
    if (webhook) await ledger.webhooks.createTaskPushNotificationConfig({ ...webhook, taskId: answered.id }, call);
  } else if (message.contextId !== undefined) {
    // Strangers who pick the same guessable id must not share what the agent remembers.
    const isOwn = isPrivateContext(owner, message.contextId);
    theirs.contextId = isOwn ? await ledger.theirContext(owner, message.contextId) : undefined;
  }
  if (message.referenceTaskIds) {
    const { store, views } = ledger.context;
    const heads = (await store.heads(message.referenceTaskIds.filter(isUuid))).filter((head) => owns(owner, head));
    const records = new Map((await views.of(heads, ONLY_LINKS)).map((each) => [each.id, each]));
    theirs.referenceTaskIds = message.referenceTaskIds.flatMap((id) => {
      const theirId = records.get(id)?.relayed?.taskId;
      if (theirId !== undefined) aliases.push([theirId, id]);
      return theirId ?? [];
    });
  }
  const contextId = answered?.contextId ?? message.contextId ?? ledger.context.ids.next();
  return { request, call, identity, answered, contextId, theirs, aliases };
}

async function keepReply({ ledger }: Relay, outgoing: Outgoing, reply: Message): Promise<Delivered | undefined> {
  const { call, identity, answered, contextId, theirs, aliases } = outgoing;
  const names = new Names("", contextId, { taskId: "", aliases });
  const message = { ...names.message(reply), taskId: reply.taskId && answered?.id };
  const receipt = receiptOf(identity, JSON.stringify(message));
  const isNewContext = reply.contextId !== theirs.contextId && isPrivateContext(call.owner, contextId);
  const [filed] = await Promise.all([
    !receipt || ledger.context.log.commit(fileReceipt(receipt)),
    isNewContext && reply.contextId && ledger.keepContext(call.owner, contextId, reply.contextId),
  ]);
  return filed ? { event: { message } } : undefined;
}

async function keepTask(relay: Relay, outgoing: Outgoing, first: StreamResponse): Promise<Delivered | undefined> {
  const { ledger } = relay;
  const { request, call, identity, contextId, aliases } = outgoing;
  const update = first.statusUpdate ?? first.artifactUpdate;
  const relayed = {
    taskId: first.task?.id ?? update?.taskId ?? "",
    contextId: (first.task ?? update)?.contextId,
    aliases,
  };
  // An agent may answer with another task than the one that was addressed.
  let record = outgoing.answered?.relayed?.taskId === relayed.taskId ? outgoing.answered : undefined;
  const taskId = record?.id ?? ledger.context.ids.next();
  const earlier = record?.relayed;
  const names = new Names(
    taskId,
    contextId,
    earlier ? { ...earlier, aliases: [...earlier.aliases, ...aliases] } : relayed,
  );
  const turn: Turn = {
    message: { ...request.message, taskId, contextId },
    at: ledger.context.ids.time().timestamp,
    trace: call.trace,
  };
  const blank: Task = { id: taskId, contextId, status: submitted(turn) };
  const event = names.event(first);
  const seen = fold(new TaskFold({ ...record?.fold.snapshot(0), ...blank }), event) ?? new TaskFold(blank);
  const task = event.task ?? seen.snapshot();
  const hook = request.configuration?.taskPushNotificationConfig;
  const terms = { receipt: receiptOf(identity, taskId), nextLook: firstLook(hook !== undefined) };
  const delivered = { event, task: { names, seen } };
  const { log, store, ids } = ledger.context;

  if (!record) {
    const entries = [{ turn }, { relayed }, ...ledger.news(new TaskFold(blank), task)];
    const webhook = hook && storedWebhook(taskId, hook, call);
    const write = createRelayed(
      { id: taskId, contextId, owner: call.owner },
      entries,
      { ...terms, webhook },
      ids.time(),
    );
    return (await log.commit(write)) && delivered;
  }
  for (; ; record = await ledger.load(taskId, call.owner)) {
    // A turn is followed by a status, even one that equals the last.
    const before = new TaskFold({ ...record.fold.snapshot(0), status: { state: "TASK_STATE_UNSPECIFIED" } });
    const entries: Entry[] = isTerminal(record.state)
      ? [{ relayed }]
      : [{ turn }, { relayed }, ...ledger.news(before, task)];
    if (await log.commit(updateRelayed(record, entries, terms, ids.time()))) return delivered;
    if (identity && (await store.receipt(identity.key)) !== undefined) return undefined;
  }
}
