/**
 * How entries are stored. The entries of a commit are cut into rows, so that each row has one subject: a message, an
 * artifact, some metadata, the status, or the journal. A reader then fetches only the rows that it shows.
 */
import { isSettled } from "../protocol/states.ts";
import { joinWithCommas, LONG_TEXT, writeJson } from "../protocol/write-json.ts";
import type { Change, NewRow, Row, Topic } from "../store/ports/index.ts";
import type { Time } from "../system/ids.ts";
import { type Entry, type StatusEntry, submitted } from "./entries.ts";

/** An entry with its JSON, which is made once. */
export interface Encoded {
  readonly entry: Entry;
  readonly json: string;
}

export function encode(entry: Entry): Encoded {
  return { entry, json: writeJson(entry) };
}

/** A row that is in the log, with its entries. */
export interface DecodedRow extends Omit<Row, "data"> {
  readonly entries: readonly Entry[];
  readonly size: number;
}

/** A row's data is its entries' JSON, joined by commas. @throws If it is damaged. */
export function decodeRow({ position, key, data }: Row): DecodedRow {
  return { position, key, entries: JSON.parse(`[${data}]`), size: data.length };
}

/** The rows that a commit appends, and the status that it leaves in the head. */
export interface Appended {
  readonly rows: readonly NewRow[];
  readonly status: Change["status"];
  /** Of the artifacts and sets of metadata that appear here for the first time. */
  readonly newKeys: RowKeys | undefined;
}

/** The key of each subject of a task: an artifact, a set of metadata, or its remote tasks. They count from 1 as they appear. */
export type RowKeys = ReadonlyMap<string, number>;

/** What an entry replaces or adds to, if it is one that can. Metadata replaces that which had the same names. */
export function subjectOf(entry: Entry): string | undefined {
  if ("artifact" in entry) return `artifact ${entry.artifact.artifactId}`;
  if ("annotation" in entry) return `metadata ${JSON.stringify(Object.keys(entry.annotation).sort())}`;
  return "remote" in entry || "returned" in entry || "remotes" in entry ? "remotes" : undefined;
}

/** Whether an entry that has a subject adds to the earlier ones. Otherwise it replaces them. */
export function addsTo(entry: Entry): boolean {
  return "artifact" in entry ? entry.append === true : "remote" in entry || "returned" in entry;
}

export function topicOf(entry: Entry): Topic | undefined {
  if ("artifact" in entry) return "artifact";
  if ("status" in entry) {
    const isLasting = entry.completesTurn || (isSettled(entry.status.state) && !entry.restated);
    return entry.status.message && isLasting ? "message" : undefined;
  }
  // It is no message of its own, but whoever skips a journal has to see it.
  if ("inboxTurn" in entry) return "link";
  if ("turn" in entry || "inbox" in entry || ("outcome" in entry && entry.outcome.answer)) return "message";
  if ("annotation" in entry) return "metadata";
  return "remote" in entry || "returned" in entry || "remotes" in entry || "relayed" in entry ? "link" : undefined;
}

/** So much of the journal may share a row that is selected for something else. A row of its own would cost more. */
const SHARED_SIZE = 256;
const CANONICAL_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;

interface OpenRow {
  readonly texts: string[];
  topic: Topic | undefined;
  key: number;
  replaces: boolean | undefined;
  /** Whether a reader may fetch it to show the task. */
  isShown: boolean;
  /** The size of its entries that no reader is shown. */
  journal: number;
}

/**
 * Cuts the entries of one commit into rows. The same entries always give the same data.
 * @param now Stands for the time of a status that has none, as another agent's may.
 */
export function toRows(encoded: readonly Encoded[], known: RowKeys | undefined, now: Time): Appended {
  const last = encoded.findLast(setsStatus)?.entry;
  const status = last && ("status" in last ? last.status : "turn" in last ? submitted(last.turn) : undefined);
  const at = status?.timestamp === now.timestamp ? now.instant : Date.parse(status?.timestamp ?? "");
  const detailed = last && "status" in last && !(at > 0 && isBare(last)) ? last : undefined;
  const cutter = new Cutter(known);
  let statusRow: number | undefined;
  for (const each of encoded) {
    const row = cutter.add(each, each.entry === detailed);
    if (each.entry === detailed) statusRow = row;
  }
  return {
    rows: cutter.rows(),
    status: status && { state: status.state, at: at > 0 ? at : now.instant, row: statusRow },
    newKeys: cutter.newKeys,
  };
}

function setsStatus({ entry }: Encoded): boolean {
  return "status" in entry || "turn" in entry;
}

/** Puts each entry into the latest row, or begins another. */
class Cutter {
  newKeys: Map<string, number> | undefined;
  readonly #known: RowKeys | undefined;
  readonly #drafts: OpenRow[] = [];
  /** By key, the first row that nothing later in this commit replaces. */
  #replacedBefore: Map<number, number> | undefined;
  #previous: Entry | undefined;

  constructor(known: RowKeys | undefined) {
    this.#known = known;
  }

  /** Gives the index of the entry's row. */
  add({ entry, json }: Encoded, isStatus: boolean): number {
    const topic = topicOf(entry);
    const draft = topic || isStatus ? this.#shownRow(entry, topic) : this.#journalRow(json.length);
    draft.texts.push(json);
    this.#previous = entry;
    return this.#drafts.length - 1;
  }

  rows(): NewRow[] {
    return this.#drafts.map(({ texts, topic, key, replaces }, index) => {
      const data = texts.some(isLong) ? joinWithCommas(texts) : texts.join();
      const isReplaced = index < (this.#replacedBefore?.get(key) ?? 0);
      return {
        count: texts.length,
        key,
        data,
        topic: isReplaced ? undefined : topic,
        replaces: !isReplaced && replaces,
      };
    });
  }

  #journalRow(size: number): OpenRow {
    const current = this.#drafts.at(-1);
    const draft = current && (!current.isShown || current.journal + size <= SHARED_SIZE) ? current : this.#begin();
    draft.journal += size;
    return draft;
  }

  #shownRow(entry: Entry, topic: Topic | undefined): OpenRow {
    const current = this.#drafts.at(-1);
    if (current && isNextChunk(entry, this.#previous)) return current;
    const subject = subjectOf(entry);
    const key = subject === undefined ? 0 : this.#keyOf(subject);
    if (addsTo(entry) && current?.key === key) return current;
    const draft = current && !current.isShown && current.journal <= SHARED_SIZE ? current : this.#begin();
    draft.isShown = true;
    draft.topic = topic;
    draft.key = key;
    if (subject === undefined || addsTo(entry)) return draft;
    draft.replaces = this.#known?.has(subject);
    if (this.#drafts.length > 1)
      this.#replacedBefore = (this.#replacedBefore ?? new Map()).set(key, this.#drafts.length - 1);
    return draft;
  }

  #keyOf(subject: string): number {
    const key = this.#known?.get(subject) ?? this.newKeys?.get(subject);
    if (key !== undefined) return key;
    const next = (this.#known?.size ?? 0) + (this.newKeys?.size ?? 0) + 1;
    this.newKeys = (this.newKeys ?? new Map()).set(subject, next);
    return next;
  }

  #begin(): OpenRow {
    const draft = { texts: [], topic: undefined, key: 0, replaces: undefined, isShown: false, journal: 0 };
    this.#drafts.push(draft);
    return draft;
  }
}

function isLong(text: string): boolean {
  return text.length >= LONG_TEXT;
}

/** The usual case by far, which needs no look at the keys. */
function isNextChunk(entry: Entry, previous: Entry | undefined): boolean {
  if (!("artifact" in entry && entry.append && previous && "artifact" in previous)) return false;
  return previous.artifact.artifactId === entry.artifact.artifactId;
}

/** Whether the head's state and time tell all of a status that a reader needs. */
function isBare({ status }: StatusEntry): boolean {
  return status.message === undefined && CANONICAL_TIME.test(status.timestamp ?? "");
}
