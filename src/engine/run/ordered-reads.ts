/** What the engine is reading for a handler, outside any step. It is handed out in the order in which it was asked for. */
export class OrderedReads {
  readonly #line: { handOut?: () => void }[] = [];
  readonly #onReady: () => void;

  constructor(onReady: () => void) {
    this.#onReady = onReady;
  }

  get isEmpty(): boolean {
    return this.#line.length === 0;
  }

  add<T>(reading: Promise<T>): Promise<T> {
    const place: { handOut?: () => void } = {};
    this.#line.push(place);
    return new Promise((resolve) => {
      const ready = (): void => {
        place.handOut = () => resolve(reading);
        this.#onReady();
      };
      reading.then(ready, ready);
    });
  }

  /** Hands out the oldest, if that has been read. */
  handOutNext(): boolean {
    const handOut = this.#line[0]?.handOut;
    if (!handOut) return false;
    this.#line.shift();
    handOut();
    return true;
  }
}
