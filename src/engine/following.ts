/** The operations that wait on a task: the two sends, and subscribing. */
import { A2AError } from "../protocol/errors.ts";
import { TaskFold } from "../protocol/fold.ts";
import type { StreamResponse, Task, TaskState } from "../protocol/schema.ts";
import type { SendMessageRequest, SendMessageResponse, SubscribeToTaskRequest } from "../protocol/schema-requests.ts";
import { isSettled, isTerminal, stateInWords } from "../protocol/states.ts";
import { loadFor } from "./access.ts";
import type { Call, Core } from "./core.ts";
import { decides, type Entry, replyOf, submitted, toEvent } from "./entries.ts";
import { Intake } from "./intake.ts";
import { checkHistoryLength } from "./queries.ts";
import type { TaskRecord } from "./record.ts";
import type { Scheduler } from "./scheduler.ts";

type EndsAt = (state: TaskState, outOfBand: boolean) => boolean;

interface Watch {
  readonly opening: readonly StreamResponse[];
  readonly endsAt: EndsAt;
  /** Give nothing before the entry that decides between a task and a bare Message. */
  readonly withheld?: boolean;
  /** Gets the task's metadata, which no event carries. */
  readonly fold?: TaskFold;
}

const endOfSend: EndsAt = (state, outOfBand) => isSettled(state) && !outOfBand;

export async function send(
  core: Core,
  scheduler: Scheduler,
  request: SendMessageRequest,
  call: Call,
): Promise<SendMessageResponse> {
  const { historyLength, returnImmediately } = request.configuration ?? {};
  checkHistoryLength(historyLength, "configuration.historyLength");
  const accepted = await new Intake(core, scheduler, request, call).accept();
  if ("reply" in accepted) return { message: accepted.reply };
  const { record, run } = accepted;
  if (run && !returnImmediately) await run.done;
  if (record.reply) return { message: record.reply };
  if ((returnImmediately && !undecided(core, record)) || isSettled(record.state))
    return { task: record.fold.snapshot(historyLength) };
  // The task is queued, asleep, or in other hands.
  const fold = new TaskFold(record.fold.snapshot());
  const watch = { endsAt: isSettled, opening: [{ task: fold.snapshot(0) }], withheld: undecided(core, record), fold };
  for await (const event of follow(core, scheduler, record, watch, call)) {
    if (event.message) return { message: event.message };
    if (returnImmediately) break;
    fold.apply(event);
  }
  return { task: fold.snapshot(historyLength) };
}

/** The task is committed like any other, so its handler runs once. But the answer may yet be a bare Message. */
function undecided(core: Core, record: TaskRecord): boolean {
  return core.agent.mayReply === true && !record.decided;
}

export async function* sendStreaming(
  core: Core,
  scheduler: Scheduler,
  request: SendMessageRequest,
  call: Call,
): AsyncIterable<StreamResponse> {
  const historyLength = request.configuration?.historyLength;
  checkHistoryLength(historyLength, "configuration.historyLength");
  const accepted = await new Intake(core, scheduler, request, call).accept();
  if ("reply" in accepted) return yield { message: accepted.reply };
  const { record, started } = accepted;
  if (record.reply) return yield { message: record.reply };
  const task: Task = record.fold.snapshot(historyLength);
  // A task that starts at once is submitted and working in one commit. Its stream shows both.
  const opening = started
    ? [
        { task: { ...task, status: submitted(record.firstTurn) } },
        { statusUpdate: { taskId: task.id, contextId: record.contextId, status: task.status } },
      ]
    : [{ task }];
  yield* follow(core, scheduler, record, { opening, endsAt: endOfSend, withheld: undecided(core, record) }, call);
}

export async function* subscribe(
  core: Core,
  scheduler: Scheduler,
  { id }: SubscribeToTaskRequest,
  call: Call,
): AsyncIterable<StreamResponse> {
  const { record } = await loadFor(core, id, call);
  if (isTerminal(record.state)) {
    const message = `Task ${id} has ended as ${stateInWords(record.state)}, so there is nothing to follow. Get the task instead.`;
    throw new A2AError("UNSUPPORTED_OPERATION", message, { metadata: { taskId: id } });
  }
  yield* follow(core, scheduler, record, { opening: [{ task: record.fold.snapshot() }], endsAt: isTerminal }, call);
}

/** `opening`, then the events after the record's present position, until the end or until the caller leaves. */
async function* follow(
  core: Core,
  scheduler: Scheduler,
  { id, contextId, position, state, outOfBand }: TaskRecord,
  { opening, endsAt, withheld, fold }: Watch,
  { signal }: Call,
): AsyncIterable<StreamResponse> {
  if (endsAt(state, outOfBand)) return yield* opening;
  const follower = core.feeds.join(id, position, scheduler.runOf(id)?.record.position !== position);
  const leave = (): void => {
    follower.stop();
    core.feeds.leave(id, follower);
  };
  signal.addEventListener("abort", leave);
  try {
    if (signal.aborted) return;
    let held = withheld ? [...opening] : undefined;
    if (!held) yield* opening;
    for (let commits = await follower.next(); commits; commits = await follower.next()) {
      for (const { entries, position: last } of commits) {
        for (const entry of entries) {
          const event = toEvent(entry, last, id, contextId);
          if ("annotation" in entry) fold?.annotate(entry.annotation);
          if (held && decides(entry)) {
            const message = replyOf(entry);
            if (message) return yield { message };
            yield* held.map((early) => annotated(early, entry));
            held = undefined;
          }
          if (event && held) held.push(event);
          else if (event) yield event;
          if ("status" in entry && endsAt(entry.status.state, entry.outOfBand === true)) return;
        }
      }
    }
  } finally {
    signal.removeEventListener("abort", leave);
    leave();
  }
}

function annotated(event: StreamResponse, entry: Entry): StreamResponse {
  if (!event.task || !("annotation" in entry)) return event;
  const fold = new TaskFold(event.task);
  fold.annotate(entry.annotation);
  return { task: fold.snapshot() };
}
