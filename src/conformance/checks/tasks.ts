/** Sending, getting and cancelling. */
import { isDeepStrictEqual } from "node:util";
import type { Task } from "../../protocol/schema.ts";
import { isInterrupted, isSettled } from "../../protocol/states.ts";
import { failUnless, skipUnless } from "../assertions.ts";
import { type ConformanceCheck, must, should } from "../check.ts";
import { codeOf, freshId } from "../probe.ts";

/** What has to be the same on every binding. Each may spell a time in its own way. */
function comparable({ contextId, status, artifacts }: Task): unknown {
  return [contextId, status.state, status.message, Date.parse(status.timestamp ?? ""), artifacts];
}

export const TASKS: ConformanceCheck[] = [
  must(
    "send",
    "3.1.1",
    "A message gets a task or the agent's Message",
    "Return one, the Message with ROLE_AGENT",
    async (probe) => {
      const request = { message: probe.message(), configuration: { returnImmediately: true } };
      const { value, exchange } = await probe.ask("sendMessage", request);
      failUnless(value.task ?? value.message?.role === "ROLE_AGENT", exchange, "It is neither");
    },
  ),
  must("get", "3.1.3", "A task can be got by its id", "Store each task before answering with it", async (probe) => {
    const { value, exchange } = await probe.sample();
    failUnless(probe.tasks.has(value.id), exchange, "It gave another task");
  }),
  must("task-ids", "3.4.2", "Each task has an id of its own", "Make a new id for each task", async (probe) => {
    const first = await probe.sample();
    const { value, exchange } = await probe.start();
    failUnless(value.id !== first.value.id, exchange, "An earlier task has this id");
  }),
  must(
    "blocking",
    "3.2.2",
    "A send waits for the end or a question",
    "Wait, unless returnImmediately is set",
    async (probe) => {
      skipUnless(isSettled((await probe.sample()).value.status.state), "The agent's tasks take longer than the wait");
      const { value, exchange } = await probe.ask("sendMessage", { message: probe.message() });
      skipUnless(value.task, "The agent replied with a Message");
      failUnless(isSettled(value.task.status.state), exchange, `It returned in ${value.task.status.state}`);
    },
  ),
  must("context", "3.4.1", "A caller's contextId is kept or refused", "Never replace it", async (probe) => {
    const contextId = freshId();
    const request = { message: probe.message({ contextId }), configuration: { returnImmediately: true } };
    const exchange = await probe.call("sendMessage", request);
    skipUnless(!exchange.error, "The agent refused the message, as it may");
    const { task, message } = probe.read("sendMessage", exchange).value;
    failUnless(((task ?? message)?.contextId ?? contextId) === contextId, exchange, "The reply has another contextId");
  }),
  must(
    "context-mismatch",
    "3.4.3",
    "A message with a task of another context is refused",
    "Compare the two",
    async (probe) => {
      const { id, status } = (await probe.sample()).value;
      skipUnless(isInterrupted(status.state), "The agent asked no question");
      const message = probe.message({ taskId: id, contextId: freshId() });
      const exchange = await probe.call("sendMessage", { message, configuration: { returnImmediately: true } });
      failUnless(exchange.error, exchange, "It was accepted");
    },
  ),
  must(
    "history-length",
    "3.2.4",
    "historyLength bounds the history",
    "Return at most that many messages",
    async (probe) => {
      const { id, history = [] } = (await probe.sample()).value;
      skipUnless(history.length > 0, "The task has no history");
      for (const historyLength of [0, 1]) {
        const { value, exchange } = await probe.ask("getTask", { id, historyLength });
        failUnless((value.history?.length ?? 0) <= historyLength, exchange, `It has ${value.history?.length} messages`);
      }
    },
  ),
  should(
    "history-on-send",
    "3.2.4",
    "A send with historyLength 0 gets no history",
    "Leave the field out",
    async (probe) => {
      await probe.sample();
      const configuration = { returnImmediately: true, historyLength: 0 };
      const { value, exchange } = await probe.ask("sendMessage", { message: probe.message(), configuration });
      failUnless(!value.task?.history, exchange, "It has a history");
    },
  ),
  must("cancel", "3.1.5", "A cancelled task stays cancelled", "Store the state, and return the task", async (probe) => {
    await probe.sample();
    const { id } = (await probe.start()).value;
    const exchange = await probe.call("cancelTask", { id });
    skipUnless(codeOf(exchange) !== "TASK_NOT_CANCELABLE", "The task had ended, or cannot be cancelled");
    const { value } = probe.read("cancelTask", exchange);
    failUnless(value.id === id, exchange, "It gave another task");
    skipUnless(value.status.state === "TASK_STATE_CANCELED", "The task was not cancelled at once");
    const after = await probe.call("getTask", { id });
    skipUnless(codeOf(after) !== "TASK_NOT_FOUND", "The agent forgets cancelled tasks");
    const { state } = probe.read("getTask", after).value.status;
    failUnless(state === "TASK_STATE_CANCELED", after, `After the cancel it is in ${state}`);
  }),
  must(
    "cancel-ended",
    "3.1.5",
    "A finished task cannot be cancelled",
    "Answer with TaskNotCancelableError",
    async (probe) => {
      const { id, status } = (await probe.ended()).value;
      skipUnless(status.state !== "TASK_STATE_CANCELED", "No task ended by itself");
      await probe.refuses(["TASK_NOT_CANCELABLE"], "cancelTask", { id });
    },
  ),
  must(
    "send-ended",
    "3.1.1",
    "A finished task takes no message",
    "Answer with UnsupportedOperationError",
    async (probe) => {
      const { id: taskId, contextId } = (await probe.ended()).value;
      await probe.refuses(["UNSUPPORTED_OPERATION"], "sendMessage", { message: probe.message({ taskId, contextId }) });
    },
  ),
  must(
    "bindings-agree",
    "5.1",
    "A task is the same on every binding",
    "Serve all from one handler and store",
    async (probe) => {
      const { finished, entry } = probe.options;
      const other = finished.find((each) => each.entry.tenant === entry.tenant);
      const own = (await probe.ended()).value;
      finished.push({ entry, task: own });
      skipUnless(other, "No other interface has been checked yet");
      const { value, exchange } = await probe.ask("getTask", { id: other.task.id });
      const problem = `Over ${other.entry.protocolBinding} it was ${JSON.stringify(other.task)}`;
      failUnless(isDeepStrictEqual(comparable(value), comparable(other.task)), exchange, problem);
    },
  ),
];
