import { SurrogateBuffer } from "../../protocol/characters.ts";
import { lastChunkAfter, markAppended, markSeparateFiles } from "../../protocol/file-chunks.ts";
import type { Part } from "../../protocol/schema.ts";
import { takingBack } from "../../tasks/entries.ts";
import { outside } from "../../tasks/nesting.ts";
import type { RunContext } from "./context.ts";

/** What one attempt at a step has emitted. */
interface Emitted {
  readonly key: string;
  readonly parts: Part[];
}

interface Draft extends Emitted {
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
  /** Of the finished attempts, some of which may not be committed yet. */
  #kept: Emitted[] = [];

  constructor(run: RunContext, artifactId: string) {
    this.#run = run;
    this.artifactId = artifactId;
    this.refresh();
  }

  /** Takes in what other runs have added. They leave no draft behind. */
  refresh(): void {
    const { journal, fold } = this.#run.record;
    const parts = fold.artifacts.get(this.artifactId)?.parts ?? [];
    let end = 0;
    this.#kept = journal.emitted.map(({ key, length }) => {
      end += length;
      return { key, parts: parts.slice(end - length, end) };
    });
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
    this.#kept.push(draft);
  }

  /** The attempt has failed, and with it those inside it. Its outcome has to be the next entry. */
  discard(key: string): void {
    const kept = outside(key, this.#kept);
    if (kept.length < this.#kept.length) {
      this.#kept = kept;
      this.#takeBack();
    }
    this.drop(key);
  }

  /** The attempt will not finish in this run. */
  drop(key: string): void {
    if (this.#shown?.key === key) this.hideDraft();
    this.#drafts.delete(key);
  }

  /** Takes back the draft that is shown. If its attempt goes on, it is shown again. */
  hideDraft(): void {
    if (this.#shown) this.#takeBack();
  }

  /** Tells followers that the answer is whole. */
  close(): void {
    this.hideDraft();
    const last = this.#kept.at(-1)?.parts.at(-1);
    if (!last) return;
    const artifact = { artifactId: this.artifactId, parts: lastChunkAfter(last) };
    this.#run.write({ artifact, append: true, lastChunk: true });
  }

  /** Whether this is the text that the latest steps have emitted, but for the space around it. */
  endsWith(text: string): boolean {
    const wanted = text.trim();
    let tail = "";
    for (const { parts } of this.#kept.toReversed()) {
      tail = parts.map((part) => part.text ?? "").join("") + tail;
      if (tail.length >= wanted.length && tail.trim() === wanted) return true;
    }
    return false;
  }

  #takeBack(): void {
    this.#shown = undefined;
    const kept = this.#kept.flatMap(({ parts }) => parts);
    this.#run.write(takingBack(this.artifactId, kept));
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
