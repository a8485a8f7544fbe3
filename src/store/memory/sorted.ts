const CHUNK = 256;

/** The first index whose item passes `test`, which must fail up to some point of the array and pass from there on. */
export function firstWhere<T>(items: readonly T[], test: (item: T) => boolean): number {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(items[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * An ordered set, kept as short runs so that no change moves more than one run. An item must be deleted before
 * anything that `precedes` reads of it changes.
 */
export class Sorted<T extends Key, Key = T> {
  readonly #precedes: (a: Key, b: Key) => boolean;
  /** None is empty. */
  readonly #chunks: T[][] = [];
  size = 0;

  constructor(precedes: (a: Key, b: Key) => boolean) {
    this.#precedes = precedes;
  }

  add(item: T): void {
    this.size++;
    const last = this.#chunks.at(-1);
    if (last === undefined || this.#precedes(last.at(-1) as T, item)) {
      if (last !== undefined && last.length < CHUNK) last.push(item);
      else this.#chunks.push([item]);
      return;
    }
    const at = this.#chunkOf(item);
    const chunk = this.#chunks[at] as T[];
    chunk.splice(this.#indexIn(chunk, item), 0, item);
    if (chunk.length > CHUNK) this.#chunks.splice(at + 1, 0, chunk.splice(CHUNK / 2));
  }

  /** `item` must be in the set. */
  delete(item: T): void {
    this.size--;
    const at = this.#chunkOf(item);
    const chunk = this.#chunks[at] as T[];
    if (chunk.length === 1) this.#chunks.splice(at, 1);
    else if (chunk[0] === item) chunk.shift();
    else chunk.splice(chunk.indexOf(item), 1);
  }

  /** How many items precede `key`. */
  rank(key: Key): number {
    const at = this.#chunkOf(key);
    let rank = this.#indexIn(this.#chunks[at] ?? [], key);
    for (const chunk of this.#chunks.slice(0, at)) rank += chunk.length;
    return rank;
  }

  *ascending(): Generator<T> {
    for (const chunk of this.#chunks) yield* chunk;
  }

  /** From the last item, or from the last that precedes `below`. */
  *descending(below?: Key): Generator<T> {
    const last = this.#chunks.length - 1;
    for (let at = below ? Math.min(this.#chunkOf(below), last) : last; at >= 0; at--) {
      const chunk = this.#chunks[at] as T[];
      for (let index = below ? this.#indexIn(chunk, below) : chunk.length; index > 0; ) yield chunk[--index] as T;
    }
  }

  #chunkOf(key: Key): number {
    return firstWhere(this.#chunks, (chunk) => !this.#precedes(chunk[chunk.length - 1] as T, key));
  }

  #indexIn(chunk: readonly T[], key: Key): number {
    return firstWhere(chunk, (item) => !this.#precedes(item, key));
  }
}
