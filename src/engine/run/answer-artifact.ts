import { SurrogateBuffer } from "../../protocol/characters.ts";
import { lastChunkAfter, markAppended, markSeparateFiles } from "../../protocol/file-chunks.ts";
import type { Part } from "../../protocol/schema.ts";
import { takingBack } from "../../tasks/entries.ts";
import type { RunContext } from "./context.ts";

/** What one attempt at a step has emitted. */
interface Draft {
  readonly key: string;
  readonly parts: Part[];
  readonly surrogates: SurrogateBuffer;
}

/**
 * The artifact that a turn's steps stream into. It holds what the finished attempts have emitted, in the order in which they
 * finished, and then the draft of at most one that still runs. The drafts of others are kept back, so none interleave.
 */
export class AnswerArtifact {
  readonly artifactId: string;
  readonly #run: RunContext;
  /** By the key of their attempt. */
  readonly #drafts = new Map<string, Draft>();
  #shown: Draft | undefined;
  /** The parts of the finished attempts, some of which may not be committed yet. */
  #kept: Part[] = [];

  constructor(run: RunContext, artifactId: string) {
    this.#run = run;
    this.artifactId = artifactId;
    this.refresh();
  }

  /** Takes in what other runs have added. They leave no draft behind. */
  refresh(): void {
    const { journal, fold } = this.#run.record;
    this.#kept = journal.emitted.length > 0 ? [...(fold.artifacts.get(this.artifactId)?.parts ?? [])] : [];
  }

  /** Whether the artifact is there only because A2A cannot remove one. */
  get isBlank(): boolean {
    return this.#kept.length === 0 && this.#run.record.fold.artifacts.has(this.artifactId);
  }

  emit(key: string, chunk: Part[]): void {
    const draft = this.#drafts.get(key) ?? { key, parts: [], surrogates: new SurrogateBuffer() };
    this.#drafts.set(key, draft);
    this.#add(draft, draft.surrogates.push(chunk));
  }

  /** The attempt has succeeded. Its outcome has to be the next entry, and makes its chunks final. */
  keep(key: string): void {
    const draft = this.#drafts.get(key);
    if (!draft) return;
    this.#add(draft, draft.surrogates.flush());
    this.#drafts.delete(key);
    if (draft.parts.length === 0) return;
    if (this.#shown !== draft) this.#show(draft);
    this.#shown = undefined;
    for (const part of draft.parts) this.#kept.push(part);
  }

  /** The attempt has failed. */
  drop(key: string): void {
    if (this.#shown?.key === key) this.hideDraft();
    this.#drafts.delete(key);
  }

  /** Takes back the draft that is shown. If its attempt goes on, it is shown again. */
  hideDraft(): void {
    if (!this.#shown) return;
    this.#shown = undefined;
    this.#run.write(takingBack(this.artifactId, this.#kept.slice()));
  }

  /** Tells followers that the answer is whole. */
  close(): void {
    this.hideDraft();
    const last = this.#kept.at(-1);
    if (!last) return;
    const artifact = { artifactId: this.artifactId, parts: lastChunkAfter(last) };
    this.#run.write({ artifact, append: true, lastChunk: true });
  }

  /** Whether this is the text that the latest steps have emitted, but for the space around it. */
  endsWith(text: string): boolean {
    const wanted = text.trim();
    const starts = new Set(this.#run.record.journal.emitted);
    let tail = "";
    for (let index = this.#kept.length - 1; index >= 0; index--) {
      tail = (this.#kept[index]?.text ?? "") + tail;
      if (starts.has(index) && tail.length >= wanted.length && tail.trim() === wanted) return true;
    }
    return false;
  }

  #add(draft: Draft, chunk: Part[]): void {
    const before = draft.parts.at(-1);
    const given = chunk.filter(({ text }) => text !== "");
    if (given.length === 0) return;
    const parts = markSeparateFiles(before ? markAppended(given, before) : given);
    for (const part of parts) draft.parts.push(part);
    if (this.#shown === draft) this.#run.write({ artifact: { artifactId: this.artifactId, parts }, append: true });
    else if (this.#drafts.size === 1) this.#show(draft);
  }

  #show(draft: Draft): void {
    this.hideDraft();
    this.#shown = draft;
    const artifact = { artifactId: this.artifactId, parts: draft.parts.slice() };
    this.#run.write({ artifact, append: this.#kept.length > 0 || undefined, draftOf: draft.key });
  }
}
