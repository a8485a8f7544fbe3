import { isEventStream } from "../../bindings/http/client.ts";
import { StreamResponse } from "../../protocol/schema.ts";
import { isSettled, isTerminal } from "../../protocol/states.ts";
import { failUnless, skipUnless } from "../assertions.ts";
import { type ConformanceCheck, must } from "../check.ts";
import { codeOf, freshId, type Probe } from "../probe.ts";
import { type RawExchange, stateOf, tryDecode } from "../raw-client.ts";

function skipUnlessStreaming({ options }: Probe): void {
  skipUnless(options.card.capabilities.streaming, "The card declares no streaming");
}

/** The stream that the first of these checks opened. */
function streamOf(probe: Probe): { exchange: RawExchange; events: StreamResponse[] } {
  skipUnlessStreaming(probe);
  const exchange = probe.exchanges.find(({ name }) => name === "sendStreamingMessage");
  const events = exchange?.replies.flatMap((json) => tryDecode(StreamResponse, json) ?? []) ?? [];
  skipUnless(exchange && events.length > 0, "No event was streamed");
  return { exchange, events };
}

export const STREAMS: ConformanceCheck[] = [
  must(
    "stream-start",
    "3.1.2",
    "A stream begins with the task or a Message",
    "Send the Task before any update",
    async (probe) => {
      skipUnlessStreaming(probe);
      const { value, exchange } = await probe.ask("sendStreamingMessage", { message: probe.message() });
      failUnless(value.task ?? value.message, exchange, "It begins with neither");
      const type = exchange.http?.contentType;
      failUnless(type === undefined || isEventStream(type), exchange, "It is not text/event-stream");
    },
  ),
  must(
    "stream-order",
    "3.1.2",
    "Only a task's own updates follow, until its end",
    "Put out the final status last",
    (probe) => {
      const { exchange, events } = streamOf(probe);
      const [first] = events;
      failUnless(!first?.message || events.length === 1, exchange, "An event follows the Message");
      if (!first?.task) return;
      let isOver = false;
      for (const [index, event] of events.entries()) {
        const update = event.statusUpdate ?? event.artifactUpdate;
        const which = `Event ${index + 1}, ${JSON.stringify(event)},`;
        failUnless(
          (update?.taskId ?? event.task?.id) === first.task.id,
          exchange,
          `${which} is no update of this task`,
        );
        const { contextId } = first.task;
        failUnless(!update || !contextId || update.contextId === contextId, exchange, `${which} has another contextId`);
        // A last copy of the finished task is allowed (§11.7).
        failUnless(!isOver || (event.task && isTerminal(stateOf(event))), exchange, `${which} follows the end`);
        isOver ||= isTerminal(stateOf(event));
      }
    },
  ),
  must(
    "stream-end",
    "3.1.2",
    "A stream closes when its task ends, and no sooner",
    "Close it after the final status",
    (probe) => {
      const { exchange, events } = streamOf(probe);
      const isOver = events.some((event) => event.message ?? isSettled(stateOf(event)));
      skipUnless(isOver || exchange.end === "closed", "The task did not end within the wait");
      failUnless(isOver, exchange, "It closed while the task was running");
      failUnless(exchange.end !== "timeout", exchange, "It stayed open after the end");
    },
  ),
  must(
    "subscribe",
    "3.1.6",
    "A subscription begins with the task",
    "Send the Task as it stands first",
    async (probe) => {
      skipUnlessStreaming(probe);
      await probe.sample();
      const { id } = (await probe.start()).value;
      const exchange = await probe.call("subscribeToTask", { id }, { firstEventOnly: true });
      if (codeOf(exchange) === "UNSUPPORTED_OPERATION")
        skipUnless(!isTerminal((await probe.ask("getTask", { id })).value.status.state), "The task ended too soon");
      failUnless(
        probe.read("subscribeToTask", exchange).value.task?.id === id,
        exchange,
        "It begins with something else",
      );
    },
  ),
  must(
    "subscribe-ended",
    "3.1.6",
    "A finished task has no subscription",
    "Answer with UnsupportedOperationError",
    async (probe) => {
      skipUnlessStreaming(probe);
      await probe.refuses(["UNSUPPORTED_OPERATION"], "subscribeToTask", { id: (await probe.ended()).value.id });
    },
  ),
  must(
    "subscribe-unknown",
    "3.1.6",
    "An unknown task has no subscription",
    "Answer with TaskNotFoundError",
    (probe) => {
      skipUnlessStreaming(probe);
      return probe.refuses(["TASK_NOT_FOUND"], "subscribeToTask", { id: freshId() });
    },
  ),
  must(
    "no-streaming",
    "3.3.4",
    "Undeclared streaming is refused",
    "Declare it, or answer with UnsupportedOperationError",
    (probe) => {
      skipUnless(!probe.options.card.capabilities.streaming, "The card declares streaming");
      return probe.refuses(["UNSUPPORTED_OPERATION"], "sendStreamingMessage", { message: probe.message() });
    },
  ),
];
