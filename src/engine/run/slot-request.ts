type State = "new" | "refused" | "inLine" | "granted" | "ended";

/** One attempt at a step, from asking for a slot under its `limit` until it has run or no longer wants to. */
export class SlotRequest {
  /** A refused one may still get in line later, unless its task is suspended before. */
  state: State = "new";
  /** Its task was woken for this limit, so its turn has come. */
  isEntitled = false;
  onEnd: (() => void) | undefined;
  /** A digest of the limit's key. */
  readonly key: string;
  readonly max: number;
  readonly taskId: string;
  readonly fence: number;
  readonly since: number;
  #onChange: (() => void) | undefined;

  constructor({ key, max, taskId, fence, since }: Pick<SlotRequest, "key" | "max" | "taskId" | "fence" | "since">) {
    this.key = key;
    this.max = max;
    this.taskId = taskId;
    this.fence = fence;
    this.since = since;
  }

  get isWaiting(): boolean {
    return this.state !== "granted" && this.state !== "ended";
  }

  /** Resolves when `state` next changes. */
  changed(): Promise<void> {
    return new Promise((resolve) => {
      this.#onChange = resolve;
    });
  }

  set(state: State): void {
    if (!this.isWaiting || state === this.state) return;
    this.state = state;
    this.#onChange?.();
  }

  end(): void {
    if (this.state === "ended") return;
    this.state = "ended";
    this.#onChange?.();
    this.onEnd?.();
  }
}
