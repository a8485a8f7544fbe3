/** One page's calls, over its one WebSocket. */
import type { WebSocket } from "ws";
import { A2AError } from "../index.ts";
import { isObject, jsonIn } from "../protocol/index.ts";
import { visitorOf } from "./agents.ts";
import type { ServerFrame } from "./api.ts";
import { failureOf } from "./failure.ts";
import type { CallContext, Handlers } from "./handlers.ts";

const MAX_CALLS = 1000;
/** With this much unsent, a stream waits for the page. */
const MAX_BUFFERED = 1024 * 1024;
const POLICY_VIOLATION = 1008;

export function serveSocket(socket: WebSocket, handlers: Handlers): void {
  const byName = new Map<unknown, (params: never, context: CallContext) => Promise<unknown>>(
    Object.entries(handlers.calls),
  );
  const calls = new Map<number, AbortController>();

  function send(frame: ServerFrame): Promise<void> {
    return new Promise((resolve) => {
      socket.send(JSON.stringify(frame), () => resolve());
      if (socket.bufferedAmount < MAX_BUFFERED) resolve();
    });
  }

  async function answer(id: number, { name, params, visitor }: Record<string, unknown>): Promise<void> {
    const call = new AbortController();
    calls.set(id, call);
    try {
      const run = byName.get(name);
      if (!run || !isObject(params) || typeof visitor !== "string")
        throw new A2AError(
          "INVALID_REQUEST",
          "A call has the name of one of the console's calls, params and a visitor",
        );
      if (calls.size > MAX_CALLS) throw new A2AError("RATE_LIMITED", `A page may have ${MAX_CALLS} calls open`);
      const context: CallContext = {
        visitor: visitorOf(visitor),
        signal: call.signal,
        emit: (event) => send({ id, event }),
      };
      // A field of the wrong type fails where it is used, and is reported like any other failure.
      await send({ id, result: (await run(params as never, context)) ?? null });
    } catch (error) {
      if (!call.signal.aborted) await send({ id, error: failureOf(error) });
    } finally {
      calls.delete(id);
    }
  }

  socket.on("message", (data) => {
    const frame = jsonIn(String(data));
    if (!isObject(frame) || typeof frame.id !== "number") socket.close(POLICY_VIOLATION, "That is not a call");
    else if (frame.cancel) calls.get(frame.id)?.abort();
    else if (calls.has(frame.id)) socket.close(POLICY_VIOLATION, "That id is in use");
    else void answer(frame.id, frame);
  });
  // A close follows.
  socket.on("error", () => {});
  socket.on("close", () => {
    for (const call of calls.values()) call.abort();
  });
}
