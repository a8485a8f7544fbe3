/** Many large requests that arrived side by side would fill `bufferedBytes` before any was whole, and be refused. */
const READS_AT_ONCE = 8;

/** Lets each caller have a few requests read at once. Behind a proxy, many callers share a connection. */
export class ReadQueue<Call extends { readonly caller: string }> {
  readonly #byCaller = new Map<string, { reading: Set<Call>; waiting: Set<Call> }>();

  /** Whether the call may be read now. Otherwise `leave` gives it when its turn has come. */
  enter(call: Call): boolean {
    const calls = this.#byCaller.get(call.caller) ?? { reading: new Set(), waiting: new Set() };
    this.#byCaller.set(call.caller, calls);
    const hasRoom = calls.reading.size < READS_AT_ONCE;
    (hasRoom ? calls.reading : calls.waiting).add(call);
    return hasRoom;
  }

  /** Gives the call that may be read in this one's stead, if there is one. */
  leave(call: Call): Call | undefined {
    const calls = this.#byCaller.get(call.caller);
    calls?.waiting.delete(call);
    if (!calls?.reading.delete(call)) return undefined;
    const [next] = calls.waiting;
    if (next) {
      calls.waiting.delete(next);
      calls.reading.add(next);
    }
    if (calls.reading.size === 0) this.#byCaller.delete(call.caller);
    return next;
  }
}
