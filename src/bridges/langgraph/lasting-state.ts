/**
 * Retention deletes a conversation's tasks one by one, and their updates with them. So the latest value of each key is also in
 * `task.memory`, which lasts as long as the conversation. Messages are not: they go with their task.
 */
import type { EarlierTurn, Json } from "../../index.ts";
import { jsonEqual } from "../../protocol/index.ts";
import type { Channels, Values } from "./channels.ts";
import { recordValue, textOf } from "./difference.ts";
import type { GraphRun } from "./graph-run.ts";
import type { Start } from "./records.ts";
import { Thread, type ThreadState, valueAt } from "./thread.ts";
import { decode } from "./values.ts";

const MEMORY_KEY = "holdfast:langgraph";

/** A turn, by its task and its number in that task. The ids of tasks sort by time. */
type TurnId = [taskId: string, index: number];

interface Field {
  /** That of a subgraph, or "" for the graph itself. */
  readonly path: string;
  readonly key: string;
}

interface Kept extends Field {
  readonly value: Json;
  /** The first turn whose updates are not in the value. */
  readonly before: TurnId;
  /** How many turns before that one could be read. If there are fewer now, some have been deleted. */
  readonly turns: number;
}

const isBefore = ([a, aIndex]: TurnId, [b, bIndex]: TurnId): boolean => (a === b ? aIndex < bIndex : a < b);
const nameOf = ({ path, key }: Field): string => JSON.stringify([path, key]);

/** `start` and `end` belong inside a step, where `task.memory` copies nothing into the journal. */
export class LastingState {
  readonly #run: GraphRun;
  readonly #specs: Channels;
  readonly #turns: readonly EarlierTurn[];
  readonly #ids: TurnId[];
  readonly #own: TurnId;

  constructor(run: GraphRun, specs: Channels, turns: readonly EarlierTurn[]) {
    const counts = new Map<string, number>();
    function nextIn(taskId: string): TurnId {
      const index = counts.get(taskId) ?? 0;
      counts.set(taskId, index + 1);
      return [taskId, index];
    }
    this.#run = run;
    this.#specs = specs;
    this.#turns = turns;
    this.#ids = turns.map(({ taskId }) => nextIn(taskId));
    this.#own = nextIn(run.task.id);
  }

  /** How the state at the start of this turn differs from `read`, which is what the remaining turns add up to. */
  async start(read: ThreadState): Promise<Pick<Start, "values" | "isRestored">> {
    const kept = await this.#recall();
    const lost = kept.filter((each) => this.#isOwn(each) && this.#positionOf(each) < each.turns);
    const state = lost.length > 0 ? this.#restore(lost) : read;
    // An earlier turn may have failed, and this one may.
    // What was lost counts as lost until the turn ends, since this step may be cut before it is recorded.
    const turns = this.#turns.length + (lost.length > 0 ? 1 : 0);
    if (turns > 0) await this.#keep(kept, state, this.#own, turns);
    const values = this.#fieldsOf(state, []).flatMap(({ path, key }): Start["values"] => {
      const difference = recordValue(valueAt(read, path, key), valueAt(state, path, key), `state.${key}`);
      return "same" in difference ? [] : [[path, key, difference]];
    });
    return { values, ...(lost.length > 0 && { isRestored: true }) };
  }

  async end(state: ThreadState): Promise<void> {
    const [taskId, index] = this.#own;
    await this.#keep(await this.#recall(), state, [taskId, index + 1], this.#turns.length + 1);
  }

  /**
   * For a replay after tasks have been deleted, which have taken their part of a large value. Gives `thread` the values with
   * which this turn began, or if it has ended, returns those with which it did.
   */
  async recover(thread: Thread): Promise<Values> {
    const [taskId, index] = this.#own;
    const kept = ((await this.#run.task.memory.peek<Kept[]>(MEMORY_KEY)) ?? []).filter((each) => this.#isOwn(each));
    const before = (turn: number): Kept[] => kept.filter(({ before }) => jsonEqual(before, [taskId, turn]));
    for (const { path, key, value } of before(index)) thread.recover(path, key, decode(value));
    const atEnd = before(index + 1).filter(({ path }) => path === "");
    return Object.fromEntries(atEnd.map(({ key, value }) => [key, decode(value)]));
  }

  #restore(lost: readonly Kept[]): ThreadState {
    const thread = new Thread(this.#specs, [], this.#run.userMessages);
    const byPosition = lost.map((each) => [this.#positionOf(each), each] as const);
    for (let position = 0; position <= this.#turns.length; position++) {
      for (const [at, { path, key, value }] of byPosition)
        if (at === position) thread.recover(path, key, decode(value));
      const turn = this.#turns[position];
      if (turn) thread.read(turn);
    }
    return thread.state;
  }

  #positionOf({ before }: Kept): number {
    return this.#ids.filter((id) => isBefore(id, before)).length;
  }

  /** Other graphs may run in the same conversation. */
  #isOwn({ path, key }: Field): boolean {
    const { scope, paths } = this.#run;
    if (key === "messages" || scope.messageKeys.has(key)) return false;
    return path === "" ? scope.keys.has(key) : paths.has(path);
  }

  /** Those that have a value or have had one, if it can be recorded. A channel's default may be anything. */
  #fieldsOf(state: ThreadState, kept: readonly Field[]): Field[] {
    const graphs = Object.entries({ "": state.values, ...state.subgraphs });
    const fields = graphs.flatMap(([path, values]) => Object.keys(values).map((key) => ({ path, key })));
    const isRecordable = ({ path, key }: Field): boolean => textOf(valueAt(state, path, key)) !== "";
    return [...fields, ...kept].filter((field) => this.#isOwn(field) && isRecordable(field));
  }

  async #recall(): Promise<Kept[]> {
    return (await this.#run.task.memory.get<Kept[]>(MEMORY_KEY)) ?? [];
  }

  async #keep(kept: readonly Kept[], state: ThreadState, before: TurnId, turns: number): Promise<void> {
    const { task } = this.#run;
    // This may be a guest's turn, which sees no other task and no memory, and may not write to it.
    if (kept.length === 0 && this.#turns[0]?.taskId === task.id) return;
    const fields = this.#fieldsOf(state, kept);
    if (fields.length === 0) return;
    const all = new Map(kept.map((each) => [nameOf(each), each]));
    for (const { path, key } of fields) {
      const old = all.get(nameOf({ path, key }));
      if (old && isBefore(before, old.before)) continue;
      const value: Json = JSON.parse(textOf(valueAt(state, path, key)));
      all.set(nameOf({ path, key }), { path, key, value, before, turns });
    }
    await task.memory.set(MEMORY_KEY, [...all.values()]);
  }
}
