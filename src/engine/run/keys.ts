import { asyncScope } from "#platform";
import { uuidFrom } from "../../system/ids.ts";
import { pathInside, withoutAttempts } from "../../tasks/nesting.ts";
import { PublicError } from "../public-error.ts";

/** The step whose function is running. Timers and sockets made there keep it, so it must not lead to the handler. */
interface Scope {
  readonly keys: Keys;
  readonly step: string;
  readonly attempt: string;
  /** Whether it may call verbs. */
  readonly isNested: boolean;
}

const scopes = asyncScope<Scope>();

/** Names a durable handler's verbs and outputs, so that every replay of a turn gives them the same names. */
export class Keys {
  readonly #journal: string;
  readonly #counts = new Map<string, number>();

  constructor(taskId: string, journalNumber: number) {
    this.#journal = `${taskId} ${journalNumber}`;
  }

  /** Whether the code that asks runs inside a step's function that may call no verbs. */
  get isInStep(): boolean {
    return this.#scope?.isNested === false;
  }

  /** The path of the nested step in which the code that asks runs. It is empty outside any. */
  get path(): string {
    const scope = this.#scope;
    return scope?.isNested ? pathInside(scope.attempt) : "";
  }

  /** The key of the next verb of this kind: the kind and its occurrence. */
  next(kind: string): string {
    const scope = this.#scope;
    if (!scope) return this.#count(kind);
    const { path } = this;
    if (path) return this.#count(path + kind).slice(path.length) + path;
    throw new PublicError(
      `${describe(kind)} was called inside ${describe(scope.step)}. A step cannot hold another step or a wait, unless it has nested: true and no limit.`,
    );
  }

  /** Identifies the next output of this kind. A step counts its own, since a replay skips them. */
  mark(kind: string): { ofStep: string; ofAttempt: string; inStep: boolean } {
    const { step = "", attempt = "" } = this.#scope ?? {};
    const ofAttempt = this.#count(`${attempt} ${kind}`);
    return { ofStep: step + ofAttempt.slice(attempt.length), ofAttempt, inStep: step !== "" };
  }

  uuid(key: string): string {
    return uuidFrom(`${this.#journal} ${key}`);
  }

  /** A step keeps it when a step around it is tried again. */
  idempotencyKey(step: string): string {
    return this.uuid(withoutAttempts(step));
  }

  /** Runs `work` as this attempt at this step. */
  within<T>(step: string, attempt: string, isNested: boolean, work: () => T): T {
    return scopes.run({ keys: this, step, attempt, isNested }, work);
  }

  get #scope(): Scope | undefined {
    const scope = scopes.getStore();
    return scope?.keys === this ? scope : undefined;
  }

  #count(kind: string): string {
    const occurrence = (this.#counts.get(kind) ?? 0) + 1;
    this.#counts.set(kind, occurrence);
    return `${kind}#${occurrence}`;
  }
}

/** `step:quote#1` as a person would say it. */
export function describe(key: string): string {
  const [, verb, name, occurrence = "1"] = /^(\w+)(?::(.*?))?(?:#(\d+)[^#]*)?$/s.exec(key) ?? [];
  return `${verb}${name === undefined ? "" : ` ${JSON.stringify(name)}`}${occurrence === "1" ? "" : ` number ${occurrence}`}`;
}
