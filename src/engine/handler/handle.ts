import type { DelegationOptions } from "../../agent/call.ts";
import type { DurableTaskHandle } from "../../agent/durable-task.ts";
import type { EventOptions, Memory, TaskHandle, TurnEnd } from "../../agent/task.ts";
import type { Client } from "../../client/client.ts";
import { textOf } from "../../protocol/content.ts";
import { copyJson, toJson } from "../../protocol/json.ts";
import type { Message, TaskState } from "../../protocol/schema.ts";
import type { Json, JsonObject } from "../../protocol/shape.ts";
import type { Caller } from "../../security/scheme.ts";
import type { Turn } from "../../tasks/entries.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import { call } from "../delegation/call.ts";
import { callSkill } from "../delegation/call-skill.ts";
import { PublicError } from "../public-error.ts";
import { type Interest, muted, type VerbName } from "../run/pending-work.ts";
import type { Replay } from "../run/replay.ts";
import type { Verbs } from "../run/verbs.ts";
import { ask } from "../verbs/ask.ts";
import { earlierTurns } from "../verbs/earlier-turns.ts";
import { files } from "../verbs/files.ts";
import { peek, recall, remember } from "../verbs/memory.ts";
import { messages } from "../verbs/messages.ts";
import { earlierTasks, inOrder, previousTurn, referencedTasks } from "../verbs/other-tasks.ts";
import { patched } from "../verbs/patched.ts";
import { step, streamStep } from "../verbs/step.ts";
import { sleep, waitFor } from "../verbs/waits.ts";
import { optionsOf } from "./verb-options.ts";

/**
 * The task as its handler sees it. Everything is a getter, so that a handler pays only for what it uses and can
 * destructure any of it. Objects are copies, so that it cannot change what callers are told.
 *
 * A verb checks how it is called before it does anything else. A misuse fails the task there and then, since the error
 * may be caught: a model's tool loop hands it to the model, and goes on as if all were well.
 */
export class Handle implements DurableTaskHandle {
  readonly id: string;
  readonly contextId: string;
  /** The checked input of a typed skill. */
  readonly input: unknown;
  readonly #verbs: Verbs;
  readonly #current: TaskRecord["current"];
  readonly #continuedWith: Json | undefined;
  readonly #hasOutput: boolean;
  #turnCopy: Turn | undefined;
  #history: Message[] | undefined;

  /** @param skill Of the skill that the task has selected: its input, and whether it has an output schema. */
  constructor(verbs: Verbs, skill?: { readonly input: unknown; readonly hasOutput: boolean }) {
    const { id, contextId, current, continuedWith } = verbs.run.record;
    this.id = id;
    this.contextId = contextId;
    this.input = skill?.input;
    this.#verbs = verbs;
    this.#current = current;
    this.#continuedWith = continuedWith;
    this.#hasOutput = skill?.hasOutput === true;
  }

  get #turn(): Turn {
    this.#turnCopy ??= copyJson({ ...this.#current.turn, durable: undefined, input: undefined });
    return this.#turnCopy;
  }

  get text(): string {
    return textOf(this.#current.turn.message);
  }

  get message(): Message {
    return this.#turn.message;
  }

  get history(): readonly Message[] {
    const { fold } = this.#verbs.run.record;
    const { turn, historyLength, unread } = this.#current;
    const isEarlier = (message: Message): boolean => message !== turn.message && !unread.includes(message);
    this.#history ??= [...copyJson(fold.history.slice(0, historyLength).filter(isEarlier)), this.message];
    return this.#history;
  }

  get caller(): Caller | undefined {
    return this.#turn.caller;
  }

  get extensions(): readonly string[] {
    return this.#turn.extensions ?? [];
  }

  get metadata(): JsonObject {
    return this.#turn.metadata ?? {};
  }

  get acceptedOutputModes(): readonly string[] {
    return this.#turn.acceptedOutputModes ?? [];
  }

  get signal(): AbortSignal {
    return this.#verbs.run.signal;
  }

  get durable(): boolean {
    return this.#verbs.replay !== undefined;
  }

  get conversational(): boolean {
    return this.#verbs.run.record.firstTurn.conversational === true;
  }

  get continuedWith(): Json | undefined {
    return copyJson(this.#continuedWith);
  }

  get files(): TaskHandle["files"] {
    return (message = this.message, options) =>
      this.#read(() => files(this.#verbs.run, message, optionsOf("files", options)));
  }

  // The conversation

  get messages(): TaskHandle["messages"] {
    return () => this.#begin("messages", () => messages(this.#verbs));
  }

  get memory(): Memory {
    return {
      get: (key) => this.#begin("memory", () => recall(this.#verbs, key)) as never,
      peek: (key) => this.#begin("memory", () => peek(this.#verbs, key)) as never,
      set: (key, value) => this.#begin("memory", () => remember(this.#verbs, key, value)),
      delete: (key) => this.#begin("memory", () => remember(this.#verbs, key, undefined)),
    };
  }

  get earlierTurns(): TaskHandle["earlierTurns"] {
    return (options) => this.#readInOrder(() => earlierTurns(this.#verbs, optionsOf("earlierTurns", options)));
  }

  get earlierTasks(): TaskHandle["earlierTasks"] {
    return (options) => this.#read(() => earlierTasks(this.#verbs, optionsOf("earlierTasks", options)?.limit));
  }

  get referencedTasks(): TaskHandle["referencedTasks"] {
    return () => this.#readInOrder(() => referencedTasks(this.#verbs.run.core, this.#verbs.run.record));
  }

  get previousTurn(): TaskHandle["previousTurn"] {
    return () => this.#readInOrder(() => previousTurn(this.#verbs.run.core, this.#verbs.run.record));
  }

  // Output

  get annotate(): TaskHandle["annotate"] {
    return (metadata) => this.#checked(() => this.#verbs.output.annotate(metadata));
  }

  get progress(): TaskHandle["progress"] {
    return (content, options) =>
      this.#checked(() => this.#verbs.output.progress(content, true, optionsOf("progress", options)));
  }

  get artifact(): TaskHandle["artifact"] {
    return (content, options) =>
      this.#checked(() => this.#verbs.output.artifact(content, optionsOf("artifact", options)));
  }

  get stream(): TaskHandle["stream"] {
    const { output, replay } = this.#verbs;
    const plain: TaskHandle["stream"] = async (source, options) =>
      (await output.stream(typeof source === "function" ? await source() : source, options, undefined)).text;
    return (source, given) =>
      this.#begin("stream", () => {
        const options = optionsOf("stream", given);
        return replay ? streamStep(replay, output, source, options) : plain(source, options);
      });
  }

  get call(): TaskHandle["call"] {
    const delegate = (
      agent: string | URL | Client,
      content: unknown,
      given: DelegationOptions & { skill?: string } = {},
    ): Promise<unknown> =>
      this.#begin("call", () => {
        const { skill, ...options } = optionsOf("call", given);
        return skill === undefined
          ? call(this.#verbs, agent, content, options)
          : callSkill(this.#verbs, agent, content, { ...options, skill });
      });
    // The signatures differ only in what they promise of the result.
    return delegate as TaskHandle["call"];
  }

  // Ending the turn

  get needInput(): TaskHandle["needInput"] {
    return this.#ending("TASK_STATE_INPUT_REQUIRED");
  }

  get needAuth(): TaskHandle["needAuth"] {
    return this.#ending("TASK_STATE_AUTH_REQUIRED");
  }

  get reject(): TaskHandle["reject"] {
    return this.#ending("TASK_STATE_REJECTED");
  }

  get fail(): TaskHandle["fail"] {
    return this.#ending("TASK_STATE_FAILED");
  }

  get cancel(): TaskHandle["cancel"] {
    return this.#ending("TASK_STATE_CANCELED");
  }

  get complete(): TaskHandle["complete"] {
    return (message, options) => this.#checked(() => this.#complete(message, options));
  }

  get reply(): TaskHandle["reply"] {
    return (message) =>
      this.#checked(() => {
        if (!this.#verbs.run.core.agent.mayReply)
          throw new PublicError("task.reply works only in an agent that is defined with mayReply: true.");
        return this.#complete(message, undefined, true);
      });
  }

  // Durable verbs. What they give is whatever the journal holds. Their types are the handler's word for what it put there.

  get step(): DurableTaskHandle["step"] {
    return (name, work, options) =>
      this.#begin("step", () => step(this.#replay("step"), name, work, optionsOf("step", options))) as never;
  }

  get ask(): DurableTaskHandle["ask"] {
    return (...[question, schema, options]: Parameters<DurableTaskHandle["ask"]>) =>
      this.#begin("ask", (interest) =>
        ask(
          this.#replay("ask"),
          { questions: this.#verbs.questions, interest },
          question,
          schema,
          optionsOf("ask", options),
        ),
      ) as never;
  }

  get waitFor(): DurableTaskHandle["waitFor"] {
    return (name, options) =>
      this.#begin("waitFor", (interest) =>
        waitFor(this.#replay("waitFor"), interest, name, optionsOf("waitFor", options)),
      ) as never;
  }

  get sleep(): DurableTaskHandle["sleep"] {
    return (time) => this.#begin("sleep", () => sleep(this.#replay("sleep"), time));
  }

  get patched(): DurableTaskHandle["patched"] {
    return (name, options) =>
      muted(
        new Promise((resolve) => {
          resolve(this.#checked(() => patched(this.#replay("patched"), name, optionsOf("patched", options))));
        }),
      );
  }

  get continueAsNew(): DurableTaskHandle["continueAsNew"] {
    return (state) =>
      this.#checked(() => {
        this.#replay("continueAsNew").keys.next("continueAsNew");
        return this.#verbs.endings.continueAsNew(state === undefined ? undefined : toJson(state));
      });
  }

  #checked<T>(use: () => T): T {
    try {
      return use();
    } catch (error) {
      this.#verbs.endings.failAndAbort(error);
      throw error;
    }
  }

  /** Begins a verb that the task must not complete without. */
  #begin<T>(verb: VerbName, use: (interest: Interest) => Promise<T>): Promise<T> {
    const { run } = this.#verbs;
    if (run.phase === "ended" && !run.signal.aborted)
      run.core.logger.warn(
        { taskId: this.id, verb },
        "A verb was called after its turn had ended, and does nothing. Is an await missing?",
      );
    try {
      const pendingWork = this.#verbs.replay?.pendingWork ?? this.#verbs.output.pendingWork;
      return pendingWork.track(verb, (interest) => this.#checked(() => use(interest)));
    } catch (error) {
      return muted(Promise.reject(error));
    }
  }

  #read<T>(use: () => Promise<T>): Promise<T> {
    const reading = this.#checked(use);
    return muted(this.#verbs.replay?.stayAwake(reading) ?? reading);
  }

  #readInOrder<T>(use: () => Promise<T>): Promise<T> {
    return this.#read(() => inOrder(this.#verbs, use()));
  }

  #ending(state: TaskState): (content?: unknown, options?: EventOptions) => TurnEnd {
    return (content, options) => this.#checked(() => this.#verbs.endings.end(state, content, options));
  }

  #complete(message: unknown, options: EventOptions | undefined, reply?: true): TurnEnd {
    if (this.#hasOutput) throw new PublicError("A skill with an output schema completes by returning its output.");
    return this.#verbs.endings.complete(message, options, reply);
  }

  #replay(verb: string): Replay {
    if (this.#verbs.replay) return this.#verbs.replay;
    throw new PublicError(`task.${verb} works only in an agent that is defined with durable: true.`);
  }
}
