/** A stream's events travel in the batches that they arrived in, since each asynchronous step costs as much as a check. */

/** What `fill` pushes, as one batch unless it is empty. If `fill` throws, the batch comes before the error. */
export function* batchOf<T>(fill: (batch: T[]) => void): Generator<T[], void, undefined> {
  const batch: T[] = [];
  try {
    fill(batch);
  } finally {
    if (batch.length > 0) yield batch;
  }
}

/** The events one by one. None is given after an abort. */
export async function* eachOf<T>(
  batches: AsyncIterable<T[]>,
  signal?: AbortSignal,
): AsyncGenerator<T, void, undefined> {
  for await (const batch of batches) {
    for (const event of batch) {
      signal?.throwIfAborted();
      yield event;
    }
  }
}
