import { setTimeout as sleep } from "node:timers/promises";
import type { Agent } from "../../agent/define.ts";
import type { Transport } from "../../bindings/transport.ts";
import { Vault } from "../../engine/vault.ts";
import { textOf } from "../../protocol/content.ts";
import { isObject } from "../../protocol/decode.ts";
import { isUuid } from "../../protocol/repeats.ts";
import type { Control } from "../../server/control.ts";
import type { Host } from "../../server/host.ts";
import type { Applied, Change } from "../../store/ports/index.ts";
import { expireLease } from "../../tasks/transitions.ts";
import { ManualClock } from "../manual-clock.ts";
import { type TestOptions, TestServer } from "../test-server.ts";
import { CommittedTask, namesOf } from "./commits.ts";
import { Process, repeated, repeatingTransport } from "./repeat-calls.ts";
import { withReplaysCompared } from "./replays.ts";
import { outsideHandler } from "./side-effects.ts";
import type { Trial, TrialServer } from "./trial.ts";

const never = (): Promise<never> => new Promise(() => {});

const CENTURY = 100 * 365 * 24 * 60 * 60 * 1000;

/** A send may be in flight for months of the test's clock, and its repeat must still be recognized. */
function withLastingReceipt(change: Change): Change {
  return change.receipt?.ttl ? { ...change, receipt: { ...change.receipt, ttl: CENTURY } } : change;
}

/** Outlives each process and forgets nothing, as if the caller gave a credential again whenever a replay asked for it. */
class LastingVault extends Vault {
  override forget(): void {}
}

/** A handler's `await` may wake the engine, whose work is then not to count as the handler's. */
class EngineClock extends ManualClock {
  override soon(callback: () => void): void {
    outsideHandler(() => super.soon(callback));
  }
}

/** What is behind a `testAgent` inside `testCrashes`. Its process dies at the trial's point, and the test does not notice. */
export class CrashingServer extends TestServer implements TrialServer {
  readonly #trial: Trial;
  readonly #agent: Agent;
  readonly #tasks = new Map<string, CommittedTask>();
  readonly #vault = new LastingVault(this.clock);
  #process = new Process();
  /** Resolves once a process takes calls. */
  #up: Promise<void> = Promise.resolve();
  #restarts = 0;
  #isClosed = false;
  /** The clock's time that steps had used when a crash cut them off. They start again, and get it back. */
  #lostTime = 0;
  /** The test has deployed other code, and may well mean a task to be held. */
  #isUpgraded = false;

  constructor(agent: Agent, options: TestOptions, trial: Trial) {
    const forced = trial.disturbance === "replay at every wait" ? { suspendedBytes: 0 } : undefined;
    const clock = new EngineClock((options.now ?? trial.settings.now).getTime());
    super(agent, { ...options, limits: { ...options.limits, ...forced } }, clock);
    if (trial.isOver) throw new Error("testAgent was called after its run of testCrashes had ended");
    this.#trial = trial;
    this.#agent = agent;
    this.deploy(agent);
    trial.servers.push(this);
  }

  protected override deploy(agent: Agent): void {
    super.deploy(
      withReplaysCompared(agent, {
        journalOf: (taskId) => this.#tasks.get(taskId)?.journal ?? 0,
        isIgnored: this.#trial.settings.isIgnored,
        report: (problem) => this.#trial.report(problem),
      }),
    );
  }

  // Crashing

  override start(): Host {
    const process = new Process();
    this.#process = process;
    const store = { ...this.store, commit: (changes: readonly Change[]) => this.#commit(process, changes) };
    return super.start({ store, vault: this.#vault });
  }

  /** A dead process gets no answer, and so does nothing more. */
  async #commit(process: Process, changes: readonly Change[]): Promise<(Applied | undefined)[]> {
    if (process.isDead) return never();
    const place = this.#trial.servers.length > 1 ? ` in ${JSON.stringify(this.#agent.name)}` : "";
    const names = changes.map((change) => namesOf(change).map((name) => name + place));
    const isCrashable = this.#agent.durable === true;
    const side = isCrashable ? this.#trial.crashAt(names.flat()) : undefined;
    if (side === "before") return this.#die();
    const results = await this.store.commit(changes.map(withLastingReceipt));
    const hasLanded = (_: unknown, index: number): boolean => results[index] !== undefined;
    for (const change of changes.filter(hasLanded)) this.#apply(change);
    this.#trial.onCommit(names.filter(hasLanded).flat(), isCrashable);
    if (process.isDead) return never();
    return side === "after" && results.some(hasLanded) ? this.#die() : results;
  }

  #apply(change: Change): void {
    const { taskId } = change;
    if (taskId === undefined) return;
    const task = this.#tasks.get(taskId) ?? new CommittedTask(taskId);
    this.#tasks.set(taskId, task);
    task.apply(change, this.clock.now());
    if (task.isMismatched && !this.#isUpgraded) {
      const reason = textOf(task.fold.status.message);
      this.#trial.giveUp(
        `A replay took another path. The handler depends on something outside a step, such as the time or randomness.\n  ${reason}`,
      );
    }
  }

  #die(): Promise<never> {
    this.#trial.hasCrashed = true;
    const running = [...this.#tasks.values()].filter((task) => task.isLeased);
    this.#lostTime = Math.max(0, ...running.map((task) => this.clock.now() - task.leasedAt));
    this.#restart().catch((error) => this.#trial.giveUp(`The agent could not be restarted: ${error}`));
    return never();
  }

  override async crash(next?: Agent): Promise<void> {
    await this.#trial.quiet([]);
    if (next) this.deploy(next);
    this.#isUpgraded ||= next !== undefined;
    await this.#restart();
    await this.#trial.quiet([]);
  }

  #restart(): Promise<void> {
    this.#restarts++;
    this.#up = this.#startAgain().finally(() => this.#restarts--);
    this.#kill();
    return this.#up;
  }

  async #startAgain(): Promise<void> {
    // Some real time passes, as in any restart, so that a replay which reads `Date.now` gets another value.
    await sleep(2);
    // A task that waits for a time is woken too: the dead process may have been watching another agent for it.
    const open = [...this.#tasks].filter(([, task]) => Number.isFinite(task.dueAt));
    const changes = open.map(([id]) => expireLease(id).change);
    await this.store.commit(changes);
    for (const change of changes) this.#apply(change);
    if (!this.#trial.isOver) this.start();
  }

  #kill(): void {
    this.#process.kill();
    // It may wait for ever, on a commit that gets no answer.
    void this.host.close();
  }

  override async close(): Promise<void> {
    await this.#trial.quiet([this]);
    this.#isClosed = true;
    await super.close();
  }

  stop(isFailure: boolean): void {
    if (!isFailure) this.#up = never();
    this.#kill();
  }

  // The test's calls

  readonly #nextProcess = async (): Promise<Process> => {
    do await this.#up;
    while (this.#process.isDead && !this.#trial.isOver);
    if (this.#process.isDead) throw new Error("This run of testCrashes has ended");
    return this.#process;
  };

  override transport(): Transport {
    const repeating = repeatingTransport(super.transport(), this.#nextProcess);
    return {
      unary: (name, request, call) => repeating.unary(name, this.#repeatable(request), call),
      stream: (name, request, call) => repeating.stream(name, this.#repeatable(request), call),
    };
  }

  #repeatable(request: object): object {
    const messageId = "message" in request && isObject(request.message) ? request.message.messageId : undefined;
    if (typeof messageId !== "string" || isUuid(messageId) || this.#agent.auth || !this.#agent.durable) return request;
    throw new TypeError(
      `testCrashes sends a message again after a crash, and an agent without auth knows a repeat only by a UUID. Use one in the place of the messageId ${JSON.stringify(messageId)}.`,
    );
  }

  override call<T>(work: (host: Host) => Promise<T>): Promise<T> {
    return repeated(this.#nextProcess, () => work(this.host));
  }

  override signal(...[taskId, name, value, options]: Parameters<Control["signal"]>): Promise<void> {
    return super.signal(taskId, name, value, { ...options, id: options?.id ?? crypto.randomUUID() });
  }

  /** A credential has no id, so it is sent again only if it was not recorded. */
  override authorize(...args: Parameters<Control["authorize"]>): Promise<void> {
    const task = this.#tasks.get(args[0]);
    const before = task?.credentials;
    return this.call(async (host) => (task?.credentials === before ? host.control.authorize(...args) : undefined));
  }

  // Time

  override async advance(ms: number): Promise<void> {
    const quiet = (): Promise<void> => this.#trial.quiet([this]);
    await this.clock.advance(ms, quiet);
    const lost = this.#lostTime;
    this.#lostTime = 0;
    if (lost > 0) await this.clock.advance(lost, quiet);
  }

  /** Moves the clock on whenever the tasks wait for nothing but time. */
  async skipTimeUntil(done: Promise<unknown>): Promise<void> {
    let isDone = false;
    void Promise.allSettled([done]).then(() => {
      isDone = true;
    });
    for (;;) {
      await this.#trial.quiet([]);
      if (isDone || this.#trial.isOver) return;
      const dueAt = Math.min(...Array.from(this.#tasks.values(), (task) => task.dueAt));
      if (this.isRunning || !Number.isFinite(dueAt)) await sleep(1);
      else await this.clock.advance(dueAt - this.clock.now());
    }
  }

  // What the trial asks

  get isIdle(): boolean {
    return this.#restarts === 0 && this.clock.isIdle;
  }

  get isRunning(): boolean {
    return !this.#isClosed && [...this.#tasks.values()].some((task) => task.isLeased);
  }

  results(): object[] {
    return Array.from(this.#tasks.values(), (task) => ({ agent: this.#agent.name, ...task.result() }));
  }

  describeTasks(): string[] {
    const name = JSON.stringify(this.#agent.name);
    return Array.from(this.#tasks.values(), (task) => `A task of ${name} ${task.describe(this.clock.now())}.`);
  }
}
