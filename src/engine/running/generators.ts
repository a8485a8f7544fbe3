import { TURN_END } from "./statement.ts";

/**
 * What a handler gave. If the handler is itself a generator, what it returns is its last chunk. What another generator
 * returns is not, since that is often a summary of what it has yielded.
 */
export function resultOf(handler: unknown, given: unknown): unknown {
  const isGenerator = Object(handler)[Symbol.toStringTag] === "AsyncGeneratorFunction";
  return isGenerator ? withLast(given as AsyncGenerator<unknown, unknown>) : given;
}

async function* withLast(chunks: AsyncGenerator<unknown, unknown>): AsyncGenerator<unknown> {
  const last = yield* chunks;
  if (last !== undefined && last !== TURN_END) yield last;
}
