/**
 * Compares each replay of a handler with the calls of it that came before. They all read one journal, so they must put
 * out the same, however random the steps are. And a side effect that two of them have has been repeated.
 */
import type { Agent } from "../../agent/define.ts";
import type { TaskHandle } from "../../agent/task.ts";
import { isObject } from "../../protocol/decode.ts";
import { show, snapshot, withoutIds } from "./results.ts";
import { asHandler, type EffectListener, isHandler, iterateWithin, outsideHandler } from "./side-effects.ts";

export interface ReplaySettings {
  /** Tells a task's current journal from its earlier ones. */
  journalOf(taskId: string): number;
  isIgnored(effect: string): boolean;
  report(problem: string): void;
}

/** The verbs whose content others see, with its place among their arguments. Progress may differ, and does no harm. */
const CONTENT_ARGUMENT = new Map<unknown, number>(
  Object.entries({
    artifact: 0,
    annotate: 0,
    ask: 0,
    call: 1,
    complete: 0,
    reply: 0,
    reject: 0,
    fail: 0,
    cancel: 0,
    needInput: 0,
    needAuth: 0,
    continueAsNew: 0,
  }),
);

/** What the calls of a handler on one journal have done. */
interface History {
  /** By the kind of output and its number, what was first put out. */
  readonly outputs: Map<string, unknown>;
  /** The call that first had each side effect. */
  readonly effects: Map<string, HandlerCall>;
}

/** The same agent, with its handlers watched. */
export function withReplaysCompared(agent: Agent, settings: ReplaySettings): Agent {
  if (!agent?.durable) return agent;
  const histories = new Map<string, History>();

  function historyOf({ id, message }: TaskHandle): History {
    const key = `${id} ${settings.journalOf(id)} ${message.messageId}`;
    const history = histories.get(key) ?? { outputs: new Map(), effects: new Map() };
    histories.set(key, history);
    return history;
  }

  /** A proxy, since the engine looks at what kind of function a handler is. */
  function watched<Handler extends (task: never) => unknown>(handler: Handler | undefined): Handler | undefined {
    if (typeof handler !== "function") return handler;
    return new Proxy(handler, {
      apply: (_, self, [task]) =>
        new HandlerCall(task, historyOf(task), settings).run((handle) => Reflect.apply(handler, self, [handle])),
    });
  }

  const skills = agent.skills?.map((skill) => ({ ...skill, run: watched(skill.run) }));
  return { ...agent, run: watched(agent.run), skills };
}

/** One call of a handler: the first run of a turn, or a replay. */
class HandlerCall {
  readonly #task: TaskHandle;
  readonly #history: History;
  readonly #settings: ReplaySettings;
  readonly #counts = new Map<string, number>();

  constructor(task: TaskHandle, history: History, settings: ReplaySettings) {
    this.#task = task;
    this.#history = history;
    this.#settings = settings;
  }

  run(handler: (task: TaskHandle) => unknown): unknown {
    const result = this.#within(() => handler(this.#handle()));
    if (isAsyncIterable(result)) return this.#chunks(result);
    return Promise.resolve(result).then((value) => {
      if (isAsyncIterable(value)) return this.#chunks(value);
      this.#onOutput("returned", value);
      return value;
    });
  }

  readonly #within = <T>(work: () => T): T => asHandler(this.#onEffect, work);

  async *#chunks(source: AsyncIterable<unknown>): AsyncGenerator<unknown, unknown> {
    const iterator = iterateWithin(source, this.#within);
    try {
      for (;;) {
        const { done, value } = await iterator.next();
        if (done) return value;
        this.#onOutput("yielded", value);
        yield value;
      }
    } finally {
      await iterator.return?.();
    }
  }

  #handle(): TaskHandle {
    return new Proxy(this.#task, {
      get: (task, name) => {
        const member: unknown = Reflect.get(task, name);
        if (typeof member !== "function" || name === "constructor") return member;
        return (...args: unknown[]) => {
          const place = CONTENT_ARGUMENT.get(name);
          if (place !== undefined && isHandler(this.#onEffect))
            this.#onOutput(`called task.${String(name)} with`, args[place]);
          const given = name === "call" ? args.with(-1, this.#withOnQuestionWatched(args.at(-1))) : args;
          return outsideHandler(() => Reflect.apply(member, task, given));
        };
      },
    });
  }

  /** The engine calls `onQuestion`, but as part of the handler. */
  #withOnQuestionWatched(options: unknown): unknown {
    const onQuestion = isObject(options) && options.onQuestion;
    if (typeof onQuestion !== "function") return options;
    return { ...Object(options), onQuestion: (asked: unknown) => this.#within(() => onQuestion(asked)) };
  }

  /** A crash or a cancel cannot stop JavaScript, but what a handler does after one did not happen in a real process. */
  get #isStopped(): boolean {
    return this.#task.signal.aborted;
  }

  readonly #onEffect: EffectListener = (effect) => {
    if (this.#isStopped || this.#settings.isIgnored(effect)) return;
    const { effects } = this.#history;
    const key = withoutIds(effect);
    if (!effects.has(key)) effects.set(key, this);
    if (effects.get(key) === this) return;
    this.#settings.report(`${key} was called outside a step, and a replay called it again. Put it in task.step.`);
  };

  #onOutput(kind: string, content: unknown): void {
    if (this.#isStopped) return;
    const count = (this.#counts.get(kind) ?? 0) + 1;
    this.#counts.set(kind, count);
    const { outputs } = this.#history;
    const key = `${kind} ${count}`;
    const value = snapshot(content);
    if (!outputs.has(key)) outputs.set(key, value);
    const first = outputs.get(key);
    if (JSON.stringify(first) === JSON.stringify(value)) return;
    this.#settings.report(
      [
        `The handler ${kind} something else on a replay. It depends on something outside a step, such as the time or randomness.`,
        ...show(["at first", first], ["on the replay", value]),
      ].join("\n"),
    );
  }
}

function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return Symbol.asyncIterator in Object(value);
}
