import { AsyncLocalStorage } from "node:async_hooks";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { normalize, snapshot } from "./results.ts";

/** A moment at which a process dies: just before or just after the commit that records something. */
export interface CrashPoint {
  readonly side: "before" | "after";
  /** Such as `step "charge"`. It is the same in every run, whichever commit holds it. */
  readonly subject: string;
}

/** What all trials of one `testCrashes` share. */
export interface TrialSettings {
  readonly now: Date;
  /** For how long nothing may happen, in real milliseconds. */
  readonly timeout: number;
  isIgnored(effectOrPath: string): boolean;
  /** Set once a step has been seen to wait for the test's clock or for the test itself, even without a crash. */
  hasBlockedStep: boolean;
}

/** How a trial differs from an ordinary run. */
export type Disturbance = CrashPoint | "replay at every wait" | undefined;

/** An agent that was started in a trial. */
export interface TrialServer {
  /** Whether its engine has nothing to do at this instant, and is not restarting. */
  readonly isIdle: boolean;
  /** Whether one of its handlers runs. */
  readonly isRunning: boolean;
  results(): object[];
  describeTasks(): string[];
  skipTimeUntil(done: Promise<unknown>): Promise<void>;
  /** Stops it. Calls in flight fail if `isFailure`, so that the test's own clean-up runs, and otherwise never end. */
  stop(isFailure: boolean): void;
}

/** The trials of a run grow with its commits, and their time with the square of that. */
const MOST_COMMITS = 2000;
/** How long a step is waited for once some are known not to end by themselves. */
const SHORT_PATIENCE = 100;

const trials = new AsyncLocalStorage<Trial>();

/** The trial that the calling code is part of, if any. */
export function currentTrial(): Trial | undefined {
  return trials.getStore();
}

/** One run of the user's test, with at most one crash. */
export class Trial {
  readonly settings: TrialSettings;
  readonly disturbance: Disturbance;
  readonly servers: TrialServer[] = [];
  /** Of each commit at which a process could have died, all that it recorded. */
  readonly commits: string[][] = [];
  readonly problems = new Set<string>();
  /** What the test threw. */
  error: unknown;
  /** What it came to, unless it threw or was given up. */
  result: unknown;
  hasCrashed = false;
  isGivenUp = false;

  readonly #counts = new Map<string, number>();
  #commitCount = 0;
  #lastCommitAt = performance.now();
  #watchdog: NodeJS.Timeout | undefined;
  #end: (() => void) | undefined;

  constructor(settings: TrialSettings, disturbance: Disturbance) {
    this.settings = settings;
    this.disturbance = disturbance;
  }

  get isOver(): boolean {
    return this.#end === undefined;
  }

  async run(test: () => unknown): Promise<this> {
    await new Promise<void>((resolve) => {
      this.#end = resolve;
      this.#watchdog = setTimeout(() => this.#giveUpAsStuck(), this.settings.timeout);
      void trials.run(this, () => this.#complete(test)).then(resolve);
    });
    this.#end = undefined;
    clearTimeout(this.#watchdog);
    for (const server of this.servers) server.stop(this.isGivenUp);
    return this;
  }

  async #complete(test: () => unknown): Promise<void> {
    try {
      const returned = snapshot(await test());
      await this.quiet(this.servers);
      const tasks = snapshot(this.servers.flatMap((server) => server.results()));
      if (!this.isOver) this.result = normalize({ tasks, returned });
    } catch (error) {
      // A mismatch that is about to show says more than the assertion that it broke.
      await this.quiet(this.servers);
      if (this.isOver) return;
      this.error = error;
      this.report(`The test threw: ${error instanceof Error ? error.message : String(error)}`);
    }
  }

  report(problem: string): void {
    if (!this.isOver) this.problems.add(problem);
  }

  /** Ends the trial at once. */
  giveUp(problem: string): void {
    if (this.isOver) return;
    this.report(problem);
    this.isGivenUp = true;
    this.#end?.();
    this.#end = undefined;
  }

  #giveUpAsStuck(): void {
    const tasks = this.servers.flatMap((server) => server.describeTasks());
    this.giveUp(
      [
        `The test is stuck: nothing was recorded for ${this.settings.timeout} ms. If it is only slow, raise the option timeout.`,
        ...tasks.slice(0, 5).map((line) => `  ${line}`),
      ].join("\n"),
    );
  }

  /** On which side of the commit that records these things the process is to die, if at all. */
  crashAt(names: readonly string[]): CrashPoint["side"] | undefined {
    const point = this.disturbance;
    if (typeof point !== "object" || this.hasCrashed) return undefined;
    const counts = new Map(names.map((name) => [name, this.#counts.get(name) ?? 0]));
    return numbered(names, counts).includes(point.subject) ? point.side : undefined;
  }

  /** A commit has landed. */
  onCommit(names: readonly string[], isCrashable: boolean): void {
    if (this.isOver || names.length === 0) return;
    this.#lastCommitAt = performance.now();
    this.#watchdog?.refresh();
    const subjects = numbered(names, this.#counts);
    if (isCrashable) this.commits.push(subjects);
    const most = this.disturbance ? 2 * MOST_COMMITS : MOST_COMMITS;
    if (++this.#commitCount > most)
      this.giveUp(`The test had not ended after ${most} commits. Give it a shorter task, or end its loop sooner.`);
  }

  /**
   * Waits for restarts, and for the steps that these agents run, so that neither falls behind the clock. A step may itself
   * be waiting for the clock, so it is waited for only so long.
   */
  async quiet(servers: readonly TrialServer[]): Promise<void> {
    const { settings } = this;
    while (!this.isOver) {
      await setImmediate();
      if (!this.servers.every((server) => server.isIdle)) continue;
      if (!servers.some((server) => server.isRunning)) return;
      const patience = settings.hasBlockedStep ? SHORT_PATIENCE : settings.timeout / 2;
      if (performance.now() - this.#lastCommitAt > patience) {
        settings.hasBlockedStep ||= !this.disturbance;
        return;
      }
      await sleep(1);
    }
  }
}

/** Counts each name, and tells it from its earlier occurrences. */
function numbered(names: readonly string[], counts: Map<string, number>): string[] {
  return names.map((name) => {
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    return count === 1 ? name : `${name} (#${count})`;
  });
}
