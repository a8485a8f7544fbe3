import { Sorted } from "./sorted.ts";

/** Things in the order in which they fall due. One whose `dueAt` is unset is not among them. */
export class Schedule<T extends { dueAt: number | undefined }> {
  readonly #items: Sorted<T>;

  /** `precedes` settles the order of two that fall due together. */
  constructor(precedes: (a: T, b: T) => boolean) {
    this.#items = new Sorted((a, b) => (a.dueAt === b.dueAt ? precedes(a, b) : (a.dueAt ?? 0) < (b.dueAt ?? 0)));
  }

  set(item: T, dueAt: number | undefined): void {
    if (item.dueAt !== undefined) this.#items.delete(item);
    item.dueAt = dueAt;
    if (dueAt !== undefined) this.#items.add(item);
  }

  /** The earliest `limit` of those that are due by `time` and pass `test`. */
  until(time: number, limit: number, test?: (item: T) => boolean): T[] {
    const found: T[] = [];
    for (const item of this.#items.ascending()) {
      if (found.length >= limit || (item.dueAt ?? 0) > time) break;
      if (!test || test(item)) found.push(item);
    }
    return found;
  }
}
