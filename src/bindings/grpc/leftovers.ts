/** What grpc-js still holds of a server's calls that were cut off. Only closing a connection frees its share. */
export class Leftovers<Holder> {
  readonly #bytes = new Map<Holder, number>();
  readonly #limit: number;
  #total = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  add(holder: Holder, bytes: number): void {
    this.#bytes.set(holder, (this.#bytes.get(holder) ?? 0) + bytes);
    this.#total += bytes;
  }

  release(holder: Holder): void {
    this.#total -= this.#bytes.get(holder) ?? 0;
    this.#bytes.delete(holder);
  }

  /**
   * Releases the largest holders until the total is within the limit, and gives them to be closed. It comes before `add`,
   * so that a caller does not lose its connection, and with it the reason for the cut-off, over what others have left.
   */
  *makeRoom(): Generator<Holder> {
    while (this.#total > this.#limit) {
      const [holder] = [...this.#bytes].reduce((largest, entry) => (entry[1] > largest[1] ? entry : largest));
      this.release(holder);
      yield holder;
    }
  }
}
