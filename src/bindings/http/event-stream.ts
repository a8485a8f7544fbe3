import { createParser, type EventSourceMessage } from "eventsource-parser";
import { replyTooLarge } from "./client.ts";

/**
 * Makes a reader of one Server-Sent Events body, which takes each chunk and gives the events that it completes.
 * It throws TOO_LARGE, after the events before it, for an event of more than `maxSize` characters.
 */
export function eventStreamReader(maxSize: number): (chunk: Uint8Array) => Iterable<EventSourceMessage> {
  const utf8 = new TextDecoder();
  const events: EventSourceMessage[] = [];
  let overflowed = false;
  let afterReturn = false;
  const parser = createParser({
    maxBufferSize: maxSize,
    onEvent(event: EventSourceMessage): void {
      overflowed ||= event.data.length > maxSize;
      if (!overflowed) events.push(event);
    },
    onError({ type }): void {
      overflowed ||= type === "max-buffer-size-exceeded";
    },
  });
  return function* (chunk) {
    const text = utf8.decode(chunk, { stream: true });
    if (text === "") return;
    // The parser holds back a line that ends in CR until it sees what follows, and after the last event nothing does.
    const fresh = afterReturn && text[0] === "\n" ? text.slice(1) : text;
    parser.feed(fresh.includes("\r") ? fresh.replace(/\r\n?/g, "\n") : fresh);
    afterReturn = text.endsWith("\r");
    yield* events.splice(0);
    if (overflowed) throw replyTooLarge(maxSize);
  };
}
