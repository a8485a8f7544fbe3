import { type BaseMessage, HumanMessage } from "@langchain/core/messages";
import { Command } from "@langchain/langgraph";
import type { DurableTaskHandle } from "../../index.ts";
import { AgentLoop, type LoopOptions, type ToolCall } from "../agent-loop/index.ts";
import type { Values } from "./channels.ts";
import { type RecordedCommand, recordCommands, reviveCommands, type Scope, updatesOf } from "./commands.ts";
import { messagesIn, UserMessages } from "./messages.ts";
import type { GraphOptions } from "./options.ts";
import { MARK, type NodeResult, type Updated } from "./records.ts";

export type Layout = Pick<GraphRun, "scope" | "paths">;

export function recordUpdate(update: Values, scope: Scope): Updated {
  return { ...MARK, commands: recordCommands([new Command({ update })], {}, scope) };
}

/** One call of `runAgent`: what the steps of a graph and of its subgraphs share. A replay rebuilds it. */
export class GraphRun {
  readonly task: DurableTaskHandle<unknown>;
  readonly shared: LoopOptions;
  readonly options: GraphOptions;
  readonly loop: AgentLoop<unknown, NodeResult>;
  readonly userMessages: UserMessages;
  /** Of the outermost graph. */
  readonly scope: Scope;
  /** The paths of all nodes, in subgraphs too. */
  readonly paths: ReadonlySet<string>;
  /** The updates of this turn's steps, in the journal's order. */
  readonly recorded: RecordedCommand[] = [];
  /** The state of the subgraphs that keep theirs, by their path. */
  subgraphs: Record<string, Values> = {};
  /** The caller's messages that have been recorded, but are not in the state yet. */
  readonly unread: BaseMessage[] = [];
  /** Whether a call was declined, perhaps with a message that no node has been given. */
  hasDeclined = false;
  /** The node before which the graph was told not to go on. */
  stoppedAt: string | undefined;
  /** The attempts in which a model has begun to answer. */
  readonly speakers = new Set<unknown>();
  /** Whether the last node was given the caller's new messages. It may be a guardrail, which a retry of the next would bypass. */
  followsReader = false;
  #lastTaken: BaseMessage | undefined;
  #hasCalledModel = false;
  /** What the caller has said since declining a call, and no node with a model has been given. */
  #corrections: BaseMessage[] = [];

  constructor(task: DurableTaskHandle<unknown>, { scope, paths }: Layout, shared: LoopOptions, options: GraphOptions) {
    this.loop = new AgentLoop(task, "langgraph", shared);
    this.task = task;
    this.scope = scope;
    this.paths = paths;
    this.shared = shared;
    this.options = options;
    this.userMessages = new UserMessages((message) => this.loop.content(message));
  }

  /** Gives `undefined` for an approved call, and otherwise words for the model. */
  async approve(call: ToolCall): Promise<string | undefined> {
    const outcome = await this.loop.approve(call);
    if (!outcome || outcome.status === "done") return undefined;
    this.hasDeclined = true;
    return outcome.text;
  }

  /** Records an update that no node has made, and gives it back in its recorded form. */
  async record(name: string, update: Values, scope: Scope = this.scope): Promise<Values> {
    return this.updateIn(await this.task.step(name, () => recordUpdate(update, scope)));
  }

  /** @param result What a step has recorded of `recordUpdate`. */
  updateIn(result: unknown): Values {
    // It is JSON, so the journal gives it back as it was.
    return Object.fromEntries(this.revive(result as Updated, {}).flatMap(updatesOf));
  }

  revive({ commands }: Updated, state: Values): Command[] {
    this.recorded.push(...commands);
    return reviveCommands(commands, state);
  }

  /** What the caller has said that the graph has not been given. */
  async takeMessages(): Promise<BaseMessage[]> {
    const said = await this.loop.messages();
    const messages = said.map((message) => this.userMessages.add(this.task.id, message));
    if (messages.length > 0) await this.record("input", { messages });
    const taken = [...this.unread.splice(0), ...messages];
    this.#lastTaken = taken.at(-1) ?? this.#lastTaken;
    if (this.hasDeclined) this.#corrections.push(...messages);
    return taken;
  }

  noteModelCall(): void {
    this.#hasCalledModel = true;
    this.#corrections = [];
  }

  /** Once the graph has ended: the messages to run it again with, if the caller has had the last word, or no model has read a correction. */
  async leftOver(state: Values): Promise<BaseMessage[] | undefined> {
    const isUnanswered = this.#lastTaken !== undefined && messagesIn(state).at(-1)?.id === this.#lastTaken.id;
    // A node with no model has written after them, so they are put at the end again.
    const passedOver = this.#hasCalledModel && !isUnanswered ? this.#corrections : [];
    const again = passedOver.map(({ id, content }) => new HumanMessage({ id: `${id}/again`, content }));
    if (again.length > 0) {
      await this.record("input", { messages: again });
      this.unread.unshift(...again);
    }
    // Other messages stay in the inbox, and begin a new turn.
    const messages = this.hasDeclined || this.unread.length > 0 ? await this.takeMessages() : [];
    this.hasDeclined = false;
    this.followsReader = false;
    this.#lastTaken = undefined;
    this.#corrections = [];
    return isUnanswered || messages.length > 0 ? messages : undefined;
  }
}
