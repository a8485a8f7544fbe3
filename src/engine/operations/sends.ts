/** The operations that wait on a task: the two sends, and subscribing. */
import { taskRefuses } from "../../protocol/errors.ts";
import { TaskFold } from "../../protocol/fold.ts";
import type {
  SendMessageRequest,
  SendMessageResponse,
  SubscribeToTaskRequest,
} from "../../protocol/schema-requests.ts";
import { isSettled, isTerminal, stateInWords } from "../../protocol/states.ts";
import type { Call } from "../../tasks/context.ts";
import { submitted } from "../../tasks/entries.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import { checkHistoryLength } from "../../tasks/request-checks.ts";
import { WHOLE } from "../../tasks/views.ts";
import { readerOf, viewFor } from "../access.ts";
import type { Core } from "../core.ts";
import { IncomingMessage } from "../inbox/messages.ts";
import type { Scheduler } from "../queue/scheduler.ts";
import { type EndsAt, EventStream, startingPointOf } from "./event-stream.ts";

const endOfSend: EndsAt = (state, outOfBand) => isSettled(state) && !outOfBand;

export async function send(
  core: Core,
  scheduler: Scheduler,
  request: SendMessageRequest,
  call: Call,
): Promise<SendMessageResponse> {
  const { historyLength, returnImmediately } = request.configuration ?? {};
  checkHistoryLength(historyLength, "configuration.historyLength");
  const accepted = await new IncomingMessage(core, scheduler, request, call).accept();
  if ("reply" in accepted) return { message: accepted.reply };
  const { record, run } = accepted;
  if (run && !returnImmediately) await run.done;
  const reply = record.firstOutput?.reply;
  if (reply) return { message: reply };
  const reader = readerOf(call, record.owner, record);
  if ((returnImmediately && !undecided(core, record)) || isSettled(record.state))
    return { task: record.shownTo(reader, historyLength) };
  // The task is queued, asleep, or in other hands.
  const fold = new TaskFold(record.shownTo(reader));
  const opening = [{ task: fold.snapshot(0) }];
  const withheld = undecided(core, record);
  const plan = { from: startingPointOf(record), reader, opening, endsAt: isSettled, withheld, fold };
  // Not awaited here, where it would keep the record and its journal in memory.
  return foldUntilAnswer(new EventStream(core, scheduler, call.signal, async () => plan), fold, request);
}

async function foldUntilAnswer(
  events: EventStream,
  fold: TaskFold,
  request: SendMessageRequest,
): Promise<SendMessageResponse> {
  const { historyLength, returnImmediately } = request.configuration ?? {};
  for await (const event of events) {
    if (event.message) return { message: event.message };
    if (returnImmediately) break;
    fold.apply(event);
  }
  return { task: fold.snapshot(historyLength) };
}

/** The task is committed like any other, so its handler runs once. But the answer may yet be a bare Message. */
function undecided(core: Core, record: TaskRecord): boolean {
  return core.agent.mayReply === true && !record.firstOutput;
}

export function sendStreaming(core: Core, scheduler: Scheduler, request: SendMessageRequest, call: Call): EventStream {
  return new EventStream(core, scheduler, call.signal, async () => {
    const historyLength = request.configuration?.historyLength;
    checkHistoryLength(historyLength, "configuration.historyLength");
    const accepted = await new IncomingMessage(core, scheduler, request, call).accept();
    if ("reply" in accepted) return { only: { message: accepted.reply } };
    const { record, started } = accepted;
    const reply = record.firstOutput?.reply;
    if (reply) return { only: { message: reply } };
    const reader = readerOf(call, record.owner, record);
    const task = record.shownTo(reader, historyLength);
    // A task that starts at once is submitted and working in one commit. Its stream shows both.
    const opening = started
      ? [
          { task: { ...task, status: submitted(record.firstTurn) } },
          { statusUpdate: { taskId: task.id, contextId: record.contextId, status: task.status } },
        ]
      : [{ task }];
    return { from: startingPointOf(record), reader, opening, endsAt: endOfSend, withheld: undecided(core, record) };
  });
}

export function subscribe(core: Core, scheduler: Scheduler, { id }: SubscribeToTaskRequest, call: Call): EventStream {
  return new EventStream(core, scheduler, call.signal, async () => {
    const { head, view } = await viewFor(core, id, call, "read", WHOLE);
    if (isTerminal(head.state))
      throw taskRefuses(
        id,
        `has ended as ${stateInWords(head.state)}, so there is nothing to follow. Get the task instead.`,
      );
    const reader = readerOf(call, head, view);
    return {
      from: { ...head, outOfBand: false },
      reader,
      opening: [{ task: view.shownTo(reader) }],
      endsAt: isTerminal,
    };
  });
}
