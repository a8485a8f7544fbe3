class BudgetExceeded extends Error {}

/** Counts steps of work. Unlike a timer, it can stop code that never yields, and gives one verdict on every machine. */
export class StepBudget {
  #left = 0;

  /** Runs synchronous `work`, in which `spend` throws `BudgetExceeded` once it has spent `steps`. */
  run<T>(steps: number, work: () => T): T {
    this.#left = steps;
    return work();
  }

  spend(steps: number): void {
    this.#left -= steps;
    if (this.#left < 0) throw new BudgetExceeded("it takes too much work");
  }
}
