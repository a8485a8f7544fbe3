/** Lets a tool see the HTTP beneath a transport. */
import type { HttpCall, HttpClient, HttpReply } from "./client.ts";

export interface Tap {
  /** Gives the request that is to leave. */
  sending(call: HttpCall): HttpCall;
  /** Gives the function that is told each piece of the body as it is read, and then `undefined`. */
  answered(reply: HttpReply): (chunk: Uint8Array | undefined) => void;
}

/** A signal is all that reaches HTTP from a call, so a call's tap is filed under a signal of its own. */
export function tapped(http: HttpClient, taps: WeakMap<AbortSignal, Tap>): HttpClient {
  return {
    async send(call) {
      const tap = call.signal && taps.get(call.signal);
      if (!tap) return http.send(call);
      const reply = await http.send(tap.sending(call));
      const hear = tap.answered(reply);
      return {
        status: reply.status,
        header: (name) => reply.header(name),
        cancel: () => reply.cancel(),
        async read() {
          const chunk = await reply.read();
          hear(chunk);
          return chunk;
        },
      };
    },
  };
}
