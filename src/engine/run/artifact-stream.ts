import { SurrogateBuffer } from "../../protocol/characters.ts";
import { lastChunkAfter, markAppended, markSeparateFiles } from "../../protocol/file-chunks.ts";
import { jsonEqual } from "../../protocol/json.ts";
import type { Artifact, Part } from "../../protocol/schema.ts";
import type { ArtifactEntry } from "../../tasks/entries.ts";

/** Where a stream's chunks go. */
export interface ChunkWriter {
  write(entry: ArtifactEntry): void;
  /** Replaces `entry`, if it is the latest and has not left for the log yet. */
  amend(entry: ArtifactEntry, replacement: ArtifactEntry): boolean;
}

/**
 * One artifact, written in chunks. When a durable run starts it again, it stays silent for as long as the chunks are
 * those in the log, and replaces the artifact at the first that differs.
 */
export class ArtifactStream {
  readonly artifactId: string;
  text = "";
  readonly #writer: ChunkWriter;
  readonly #opening: Artifact;
  readonly #surrogates = new SurrogateBuffer();
  #logged: readonly Part[] | undefined;
  #matched = 0;
  #begun = false;
  #lastEntry: ArtifactEntry | undefined;
  #lastPart: Part | undefined;

  /** @param logged What an earlier run has written of it. */
  constructor(writer: ChunkWriter, opening: Artifact, logged: readonly Part[] | undefined) {
    this.artifactId = opening.artifactId;
    this.#writer = writer;
    this.#opening = opening;
    this.#logged = logged;
  }

  push(parts: Part[]): void {
    for (const part of parts) this.text += part.text ?? "";
    this.#add(this.#surrogates.push(parts));
  }

  /** Holding a chunk back to learn whether it is the last would delay them all, so a late end is an empty chunk. */
  close(): void {
    const half = this.#surrogates.flush();
    if (half.length > 0) this.#add(half);
    const entry = this.#lastEntry;
    const part = this.#lastPart;
    if (entry && this.#writer.amend(entry, { ...entry, lastChunk: true })) return;
    if (part && (part.raw ?? part.text) !== undefined) this.#write(lastChunkAfter(part), true);
    else if (part && this.#logged && this.#matched < this.#logged.length) this.#write([], true);
    else if (part || this.#logged) this.#write([{ text: "" }], true);
  }

  #add(chunk: Part[]): void {
    const parts = markSeparateFiles(this.#lastPart ? markAppended(chunk, this.#lastPart) : chunk);
    this.#lastPart = parts.at(-1);
    if (this.#logged && jsonEqual(parts, this.#logged.slice(this.#matched, this.#matched + parts.length))) {
      this.#matched += parts.length;
    } else this.#write(parts, undefined);
  }

  #write(parts: Part[], lastChunk: true | undefined): void {
    const logged = this.#logged;
    this.#logged = undefined;
    this.#begun ||= this.#matched === logged?.length;
    this.#lastEntry = this.#begun
      ? { artifact: { artifactId: this.artifactId, parts }, append: true, lastChunk }
      : { artifact: { ...this.#opening, parts: [...(logged?.slice(0, this.#matched) ?? []), ...parts] }, lastChunk };
    this.#begun = true;
    this.#writer.write(this.#lastEntry);
  }
}
