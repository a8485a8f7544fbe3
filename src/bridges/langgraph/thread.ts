/**
 * A graph's state from one turn to the next. The steps of earlier turns hold every update, so the state is read back by giving
 * those to the graph's reducers again, and no checkpoint is stored. A turn that ends well records only what that gets wrong,
 * such as the order of parallel updates, or what a schema has filled in.
 */
import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import type { EarlierTurn } from "../../index.ts";
import { wordsOf } from "../agent-loop/index.ts";
import { type Channels, messageHandlingOf, openChannels, saveChannels, type Values } from "./channels.ts";
import type { RecordedCommand } from "./commands.ts";
import { applyDifference, fieldOf, textOf } from "./difference.ts";
import { noResult, pairCalls, type UserMessages } from "./messages.ts";
import { isCorrected, isUpdated, type Start, startIn } from "./records.ts";

export type ThreadState = {
  readonly values: Values;
  /** Those of subgraphs that are compiled with `checkpointer: true`, by their path. */
  readonly subgraphs: Record<string, Values>;
};

const NO_RESULT = "The turn ended before this call had a result. It may or may not have taken effect.";
const NOTES: Partial<Record<EarlierTurn["state"], string>> = {
  TASK_STATE_CANCELED: "[This request was canceled.]",
  TASK_STATE_FAILED: "[This request failed before it was answered.]",
};

export class Thread {
  readonly #specs: Channels;
  #channels: Channels;
  #subgraphs: ThreadState["subgraphs"] = {};
  readonly #userMessages: UserMessages;
  #turns = 0;
  /** The keys that have been recovered, by their path and name. */
  readonly #recovered = new Set<string>();
  /** The id that the conversation's graphs have had for their thread. */
  id: string | undefined;

  constructor(specs: Channels, turns: readonly EarlierTurn[], userMessages: UserMessages) {
    this.#specs = specs;
    this.#channels = openChannels(specs);
    this.#userMessages = userMessages;
    for (const turn of turns) this.read(turn);
  }

  get state(): ThreadState {
    return { values: saveChannels(this.#channels), subgraphs: this.#subgraphs };
  }

  apply(commands: readonly RecordedCommand[]): void {
    for (const { update = [], private: hidden = [] } of commands) {
      for (const [key, difference] of update) {
        const channel = this.#channels[key];
        if (channel && !hidden.includes(key))
          this.#write(key, applyDifference(channel.isAvailable() ? channel.get() : undefined, difference));
      }
    }
  }

  /** Sets a key to its value before the next turn, which then has nothing to add for deleted tasks. */
  recover(path: string, key: string, value: unknown): void {
    this.#set(path, key, value);
    this.#recovered.add(`${path} ${key}`);
  }

  /** An equal value stays, since it may be of a class that the journal does not keep. */
  #set(path: string, key: string, value: unknown): void {
    const spec = this.#specs[key];
    if (textOf(valueAt(this.state, path, key)) === textOf(value)) return;
    if (path !== "") this.#subgraphs = { ...this.#subgraphs, [path]: { ...this.#subgraphs[path], [key]: value } };
    else if (spec) this.#channels = { ...this.#channels, ...openChannels({ [key]: spec }, { [key]: value }) };
  }

  startAt({ values }: Start): void {
    const { state } = this;
    for (const [path, key, difference] of values)
      if (!this.#recovered.has(`${path} ${key}`))
        this.#set(path, key, applyDifference(valueAt(state, path, key), difference));
  }

  read({ taskId, state, message, events, output }: EarlierTurn): void {
    const userMessages = this.#userMessages;
    const index = this.#turns++;
    const opening = userMessages.add(taskId, message);
    /** Why a tool call has no result, by its id. */
    const reasons = new Map<unknown, unknown>();
    let phase: "unused" | "running" | "ended" = "unused";
    for (const event of events) {
      if ("message" in event) userMessages.add(taskId, event.message);
      if (!("value" in event)) continue;
      const outcome = fieldOf(event.value, "outcome");
      const result = fieldOf(event.value, "response") ?? fieldOf(outcome, "result") ?? event.value;
      reasons.set(fieldOf(event.value, "toolCallId"), fieldOf(outcome, "text"));
      const start = startIn(result);
      this.id ??= start?.threadId;
      if (start?.isRestored) this.startAt(start);
      if (isUpdated(result)) {
        this.apply(result.commands);
        phase = "running";
      } else if (isCorrected(result)) {
        this.#restore(Object(applyDifference(this.state, result.correction)));
        phase = "ended";
      }
    }
    if (phase === "ended" || !takesMessages(this.#specs)) return;
    // Other code than the graph has had this turn, or the graph has stopped half way.
    if (phase === "unused") this.#write("messages", [opening]);
    else this.#restore({ ...this.state, values: withCallsPaired(this.state.values, reasons) });
    const content = NOTES[state] ?? wordsOf(output);
    if (content) this.#write("messages", [new AIMessage({ id: `${taskId}/${index}`, content })]);
  }

  #restore({ values, subgraphs }: ThreadState): void {
    this.#channels = openChannels(this.#specs, values);
    this.#subgraphs = subgraphs;
  }

  #write(key: string, value: unknown): void {
    try {
      this.#channels[key]?.update([value]);
    } catch {
      // The update has failed its own turn, or removes a message that has gone with its task. The conversation goes on.
    }
  }
}

/** @param path That of a subgraph, or "" for the graph itself. */
export function valueAt({ values, subgraphs }: ThreadState, path: string, key: string): unknown {
  return fieldOf(path === "" ? values : subgraphs[path], key);
}

export function takesMessages({ messages }: Channels): boolean {
  return messages !== undefined && messageHandlingOf(messages) !== "neither";
}

export function withCallsPaired(values: Values, reasons: ReadonlyMap<unknown, unknown> = new Map()): Values {
  if (!Array.isArray(values.messages)) return values;
  const messages = pairCalls(values.messages, (call, by: BaseMessage) =>
    Object.assign(noResult(call, String(reasons.get(call.id) ?? NO_RESULT)), { id: `${by.id}/${call.id}` }),
  );
  return { ...values, messages };
}
