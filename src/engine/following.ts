/** The operations that wait on a task: the two sends, and subscribing. */
import { A2AError } from "../protocol/errors.ts";
import { TaskFold } from "../protocol/fold.ts";
import type { StreamResponse, Task, TaskState } from "../protocol/schema.ts";
import type { SendMessageRequest, SendMessageResponse, SubscribeToTaskRequest } from "../protocol/schema-requests.ts";
import { isSettled, isTerminal, stateInWords } from "../protocol/states.ts";
import { loadFor } from "./access.ts";
import type { Call, Core } from "./core.ts";
import { submitted, toEvent } from "./entries.ts";
import { Intake } from "./intake.ts";
import { checkHistoryLength } from "./queries.ts";
import type { TaskRecord } from "./record.ts";
import type { Scheduler } from "./scheduler.ts";

type EndsAt = (state: TaskState, outOfBand: boolean) => boolean;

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
  if (returnImmediately || isSettled(record.state)) return { task: record.fold.snapshot(historyLength) };
  // The task is queued, asleep, or in other hands.
  const fold = new TaskFold(record.fold.snapshot());
  for await (const event of follow(core, scheduler, record, [], isSettled, call)) fold.apply(event);
  return { task: fold.snapshot(historyLength) };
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
  const task: Task = record.fold.snapshot(historyLength);
  // A task that starts at once is submitted and working in one commit. Its stream shows both.
  const opening = started
    ? [
        { task: { ...task, status: submitted(record.firstTurn) } },
        { statusUpdate: { taskId: task.id, contextId: record.contextId, status: task.status } },
      ]
    : [{ task }];
  yield* follow(core, scheduler, record, opening, endOfSend, call);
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
  yield* follow(core, scheduler, record, [{ task: record.fold.snapshot() }], isTerminal, call);
}

/** `opening`, then the events after the record's present position, until the end or until the caller leaves. */
async function* follow(
  core: Core,
  scheduler: Scheduler,
  { id, contextId, position, state, outOfBand }: TaskRecord,
  opening: readonly StreamResponse[],
  endsAt: EndsAt,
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
    yield* opening;
    for (let commits = await follower.next(); commits; commits = await follower.next()) {
      for (const { entries, position: last } of commits) {
        for (const entry of entries) {
          const event = toEvent(entry, last, id, contextId);
          if (event) yield event;
          if ("status" in entry && endsAt(entry.status.state, entry.outOfBand === true)) return;
        }
      }
    }
  } finally {
    signal.removeEventListener("abort", leave);
    leave();
  }
}
