/** `task.earlierTurns`, read from the logs of the conversation's tasks. */
import type { EarlierTurn, EarlierTurnsOptions } from "../../agent/task.ts";
import { groupChunks } from "../../protocol/file-chunks.ts";
import type { Message, Part, TaskState } from "../../protocol/schema.ts";
import { isSettled, isTerminal } from "../../protocol/states.ts";
import type { LogStore } from "../../store/ports/index.ts";
import type { Entry, Outcome, TaskVersion } from "../../tasks/entries.ts";
import { withReturned } from "../../tasks/nesting.ts";
import { pagesAfter } from "../../tasks/read.ts";
import { decodeRow } from "../../tasks/rows.ts";
import { TaskView } from "../../tasks/view.ts";
import type { Verbs } from "../run/verbs.ts";
import { earlierVersions, versionsBefore } from "./other-tasks.ts";

type TurnEvent = EarlierTurn["events"][number];

const LOGS_AT_ONCE = 8;
/** An attempt at one of the handler's own steps: the step's key, and its name. */
const ATTEMPT = /^(step:(.*)#\d+)(?:\/\d+)?$/s;

/** No more of the logs are read than a task's own may hold. */
export async function earlierTurns(verbs: Verbs, options: EarlierTurnsOptions = {}): Promise<EarlierTurn[]> {
  const { core } = verbs.run;
  const { limit, oldestFirst = false, until } = options;
  const found: EarlierTurn[] = [];
  const inOrder = (turns: EarlierTurn[]): EarlierTurn[] => (oldestFirst ? turns : turns.reverse());
  let size = 0;
  // Few at first, since `until` may need no more.
  let atOnce = until ? 1 : LOGS_AT_ONCE;
  for await (const versions of versionsToRead(verbs, limit, oldestFirst)) {
    while (versions.length > 0) {
      const some = versions.splice(0, atOnce);
      for (const reader of await Promise.all(some.map((version) => read(core.store, version)))) {
        for (const turn of inOrder(reader.finish())) {
          found.push(turn);
          if (until?.(turn)) return inOrder(found);
        }
        size += reader.size;
        if (size > core.limits.logBytes) return inOrder(found);
      }
      atOnce = Math.min(2 * atOnce, LOGS_AT_ONCE);
    }
  }
  return inOrder(found);
}

/** In pages, and in the order in which they are read. The task's own earlier turns are the latest of all. */
async function* versionsToRead(
  verbs: Verbs,
  limit: number | undefined,
  oldestFirst: boolean,
): AsyncGenerator<TaskVersion[]> {
  const { id, current } = verbs.run.record;
  const hasNoLimit = limit === Number.POSITIVE_INFINITY;
  const others = await earlierVersions(verbs, hasNoLimit ? undefined : limit);
  const own: TaskVersion[] = current.logLength > 0 ? [[id, current.logLength]] : [];
  if (!oldestFirst) yield [...others, ...own].reverse();
  if (hasNoLimit) yield* versionsBefore(verbs, others, oldestFirst);
  if (oldestFirst) yield [...others, ...own];
}

async function read(store: LogStore, [id, position]: TaskVersion): Promise<TurnReader> {
  const reader = new TurnReader(id);
  for await (const { rows } of pagesAfter(store, id, 0)) {
    for (const row of rows) {
      const { entries, size } = decodeRow(row);
      reader.size += size;
      let at = row.position - entries.length;
      for (const entry of entries) {
        if (++at > position) return reader;
        reader.add(entry, at);
      }
    }
  }
  return reader;
}

function withWholeTexts(parts: readonly Part[]): Part[] {
  return groupChunks(parts).flatMap((group) =>
    group[0].text === undefined ? group : { ...group[0], text: group.map(({ text }) => text).join("") },
  );
}

/** A turn while it is read. */
interface OpenTurn {
  readonly message: Message;
  state: TaskState;
  words: Part[];
  /** By a step's key or a message's position. */
  readonly events: Map<string | number, TurnEvent>;
  readonly artifactIds: Set<string>;
}

/** Cuts one task's log into turns. */
class TurnReader {
  size = 0;
  readonly #view: TaskView;
  readonly #turns: EarlierTurn[] = [];
  #unread = new Map<number, Message>();
  /** What each call of `task.messages` in this journal has taken. */
  readonly #taken = new Map<string, Map<number, Message>>();
  #turn: OpenTurn | undefined;
  /** Each journal counts its keys anew. */
  #journal = 0;

  constructor(taskId: string) {
    this.#view = new TaskView(taskId, "");
  }

  add(entry: Entry, position: number): void {
    const turn = this.#turn;
    if ("turn" in entry) this.#begin(entry.turn.message);
    else if ("inboxTurn" in entry) {
      this.#begin(this.#unread.get(entry.inboxTurn));
      this.#unread.delete(entry.inboxTurn);
    } else if ("inbox" in entry) this.#unread.set(position, entry.inbox.message);
    else if ("outcome" in entry) this.#addOutcome(entry.outcome, position);
    else if ("continuation" in entry) {
      this.#journal++;
      this.#taken.clear();
    } else if ("artifact" in entry) {
      this.#view.show(entry, position);
      turn?.artifactIds.add(entry.artifact.artifactId);
    } else if ("status" in entry && turn) {
      turn.state = entry.completesTurn ? "TASK_STATE_COMPLETED" : entry.status.state;
      const said = isSettled(turn.state) && !entry.restated ? entry.status.message : undefined;
      if (said && entry.awaits !== undefined) turn.events.set(position, { question: said });
      else if (!entry.restated) turn.words = said?.parts ?? [];
      if (isTerminal(entry.status.state)) this.#readInbox();
    }
  }

  finish(): EarlierTurn[] {
    this.#begin(undefined);
    return this.#turns;
  }

  #addOutcome({ key, value, error, readsInbox, answer, nested }: Outcome, position: number): void {
    if (answer) this.#turn?.events.set(position, { answer: answer.message });
    if (readsInbox && this.#unread.size > 0) this.#taken.set(key, this.#readInbox());
    if (nested && error) {
      this.#unread = withReturned(this.#unread, this.#taken, key);
      for (const unread of this.#unread.keys()) this.#turn?.events.delete(unread);
    }
    const [, stepKey, step] = ATTEMPT.exec(key) ?? [];
    if (stepKey === undefined || step === undefined) return;
    const events = this.#turn?.events;
    const id = `${this.#journal} ${stepKey}`;
    events?.delete(id);
    events?.set(id, error ? { step, error: { name: error.name, message: error.message } } : { step, value });
  }

  #readInbox(): Map<number, Message> {
    const read = this.#unread;
    for (const [position, message] of read) this.#turn?.events.set(position, { message });
    this.#unread = new Map();
    return read;
  }

  #begin(message: Message | undefined): void {
    const { id: taskId, fold } = this.#view;
    if (this.#turn) {
      const { message, state, words, events, artifactIds } = this.#turn;
      const made = [...artifactIds].flatMap((id) => withWholeTexts(fold.artifacts.get(id)?.parts ?? []));
      this.#turns.push({ taskId, state, message, events: [...events.values()], output: [...made, ...words] });
    }
    this.#taken.clear();
    const state = "TASK_STATE_SUBMITTED";
    this.#turn = message && { message, state, words: [], events: new Map(), artifactIds: new Set() };
  }
}
