import type { DelegationOptions } from "../../agent/call.ts";
import type { DurableTaskHandle } from "../../agent/durable-task.ts";
import type { TaskHandle } from "../../agent/task.ts";
import type { Client } from "../../client/client.ts";
import { textOf } from "../../protocol/content.ts";
import { copyJson } from "../../protocol/json.ts";
import type { Message } from "../../protocol/schema.ts";
import type { JsonObject } from "../../protocol/shape.ts";
import type { Caller } from "../../security/scheme.ts";
import { PublicError } from "../core.ts";
import { call } from "../delegation/call.ts";
import { callSkill } from "../delegation/call-skill.ts";
import { ask } from "../durable/ask.ts";
import type { Replay } from "../durable/replay.ts";
import { step, streamStep } from "../durable/step.ts";
import { sleep, waitFor } from "../durable/waits.ts";
import { muted } from "./loose-ends.ts";
import { earlierTasks, previousTurn, referencedTasks } from "./recall.ts";
import type { Run } from "./run.ts";
import { optionsOf } from "./verb-options.ts";

/**
 * The task as its handler sees it. Everything is a getter, so that a handler pays only for what it uses and can
 * destructure any of it. Objects are copies, so that it cannot change what callers are told.
 */
export class Handle implements DurableTaskHandle {
  readonly id: string;
  readonly contextId: string;
  /** The checked input of a typed skill. */
  readonly input: unknown;
  readonly #run: Run;
  #message: Message | undefined;
  #history: Message[] | undefined;

  constructor(run: Run, input?: unknown) {
    this.input = input;
    this.id = run.record.id;
    this.contextId = run.record.contextId;
    this.#run = run;
  }

  get text(): string {
    return textOf(this.#run.record.turn.message);
  }

  get message(): Message {
    this.#message ??= copyJson(this.#run.record.turn.message);
    return this.#message;
  }

  get history(): readonly Message[] {
    const { fold, turnHistory } = this.#run.record;
    this.#history ??= [...copyJson(fold.history.slice(0, turnHistory - 1)), this.message];
    return this.#history;
  }

  get caller(): Caller | undefined {
    return this.#run.record.turn.caller;
  }

  get extensions(): readonly string[] {
    return this.#run.record.turn.extensions ?? [];
  }

  get metadata(): JsonObject {
    return this.#run.record.turn.metadata ?? {};
  }

  get acceptedOutputModes(): readonly string[] {
    return this.#run.record.turn.acceptedOutputModes ?? [];
  }

  get signal(): AbortSignal {
    return this.#run.signal;
  }

  get durable(): boolean {
    return this.#run.replay !== undefined;
  }

  get earlierTasks(): TaskHandle["earlierTasks"] {
    return (options) =>
      this.#read(earlierTasks(this.#run.core, this.#run.record, optionsOf("earlierTasks", options)?.limit));
  }

  get referencedTasks(): TaskHandle["referencedTasks"] {
    return () => this.#read(referencedTasks(this.#run.core, this.#run.record));
  }

  get previousTurn(): TaskHandle["previousTurn"] {
    return () => this.#read(previousTurn(this.#run.core, this.#run.record));
  }

  get annotate(): TaskHandle["annotate"] {
    return (metadata) => this.#run.output.annotate(metadata);
  }

  get progress(): TaskHandle["progress"] {
    return (content, options) => this.#run.output.progress(content, true, optionsOf("progress", options));
  }

  get artifact(): TaskHandle["artifact"] {
    return (content, options) => this.#run.output.artifact(content, optionsOf("artifact", options));
  }

  get stream(): TaskHandle["stream"] {
    const { output, replay } = this.#run;
    const plain: TaskHandle["stream"] = async (source, options) =>
      (await output.stream(typeof source === "function" ? await source() : source, options, undefined)).text;
    return (source, given) => {
      const options = optionsOf("stream", given);
      return output.looseEnds.track(replay ? streamStep(replay, source, options) : plain(source, options), true);
    };
  }

  get call(): TaskHandle["call"] {
    const delegate = (
      agent: string | URL | Client,
      content: unknown,
      given: DelegationOptions & { skill?: string } = {},
    ): Promise<unknown> => {
      const { skill, ...options } = optionsOf("call", given);
      return this.#run.output.looseEnds.track(
        skill === undefined
          ? call(this.#run, agent, content, options)
          : callSkill(this.#run, agent, content, { ...options, skill }),
      );
    };
    // The signatures differ only in what they promise of the result.
    return delegate as TaskHandle["call"];
  }

  get needInput(): TaskHandle["needInput"] {
    return (question, options) => this.#run.end("TASK_STATE_INPUT_REQUIRED", question, options);
  }

  get needAuth(): TaskHandle["needAuth"] {
    return (question, options) => this.#run.end("TASK_STATE_AUTH_REQUIRED", question, options);
  }

  get reject(): TaskHandle["reject"] {
    return (why, options) => this.#run.end("TASK_STATE_REJECTED", why, options);
  }

  get fail(): TaskHandle["fail"] {
    return (why, options) => this.#run.end("TASK_STATE_FAILED", why, options);
  }

  get cancel(): TaskHandle["cancel"] {
    return (why, options) => this.#run.end("TASK_STATE_CANCELED", why, options);
  }

  get complete(): TaskHandle["complete"] {
    return (message, options) => this.#run.complete(message, options);
  }

  get reply(): TaskHandle["reply"] {
    return (message) => {
      if (!this.#run.core.agent.mayReply)
        throw new PublicError("task.reply works only in an agent that is defined with mayReply: true.");
      return this.#run.complete(message, undefined, true);
    };
  }

  // What these three give is whatever the journal holds. Their types are the handler's word for what it put there.
  get step(): DurableTaskHandle["step"] {
    return (name, work, options) =>
      this.#run.output.looseEnds.track(
        step(this.#replay("step"), name, work, optionsOf("step", options)),
        true,
      ) as never;
  }

  get ask(): DurableTaskHandle["ask"] {
    return (...[question, schema, options]: Parameters<DurableTaskHandle["ask"]>) =>
      this.#wait("ask", (replay) => ask(replay, question, schema, optionsOf("ask", options))) as never;
  }

  get waitFor(): DurableTaskHandle["waitFor"] {
    return (name, options) =>
      this.#wait("waitFor", (replay) => waitFor(replay, name, optionsOf("waitFor", options))) as never;
  }

  get sleep(): DurableTaskHandle["sleep"] {
    return (time) => this.#wait("sleep", (replay) => sleep(replay, time));
  }

  #wait<T>(verb: string, begin: (replay: Replay) => Promise<T>): Promise<T> {
    return this.#run.output.looseEnds.demand(verb, begin(this.#replay(verb)));
  }

  #replay(verb: string): Replay {
    if (this.#run.replay) return this.#run.replay;
    throw new PublicError(`task.${verb} works only in an agent that is defined with durable: true.`);
  }

  #read<T>(reading: Promise<T>): Promise<T> {
    return muted(this.#run.replay?.stayAwake(reading) ?? reading);
  }
}
