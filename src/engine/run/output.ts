import type { ArtifactOptions, ChunkOptions, Chunks, ProgressOptions } from "../../agent/task.ts";
import { SurrogateBuffer, wholeCharacters } from "../../protocol/characters.ts";
import { decode } from "../../protocol/decode.ts";
import { markAppended, markSeparateFiles } from "../../protocol/file-chunks.ts";
import { jsonEqual, toJson } from "../../protocol/json.ts";
import { Artifact, type Part } from "../../protocol/schema.ts";
import { PublicError } from "../public-error.ts";
import { AnswerArtifact } from "./answer-artifact.ts";
import { ArtifactStream, type ChunkWriter } from "./artifact-stream.ts";
import type { AttemptEnd, Emitter, RunContext } from "./context.ts";
import { muted, PendingWork } from "./pending-work.ts";
import { CREDENTIAL, type Questions } from "./questions.ts";
import type { Quota } from "./quota.ts";
import type { Replay } from "./replay.ts";
import { metadataOf, statusInWords } from "./statuses.ts";
import type { Writer } from "./writer.ts";

const READY = Promise.resolve();
const ANSWER = "answer";

/** What output needs of its run, beside what the verbs do. */
interface WritingRun extends RunContext {
  readonly writer: Pick<Writer, "isBehind" | "amend">;
}

/** Turns what a handler puts out into entries. Under a replay it leaves out what is in the log already. */
export class Output implements Emitter {
  readonly #run: WritingRun;
  readonly #quota: Quota;
  readonly #questions: Questions;
  readonly #replay: Replay | undefined;
  #streams: Set<ArtifactStream> | undefined;
  /** By artifact, for those that `artifact` may append to. */
  #surrogates: Map<string, SurrogateBuffer> | undefined;
  #pendingWork: PendingWork | undefined;
  #answer: AnswerArtifact | undefined;

  constructor(run: WritingRun, quota: Quota, questions: Questions, replay: Replay | undefined) {
    this.#run = run;
    this.#quota = quota;
    this.#questions = questions;
    this.#replay = replay;
  }

  get pendingWork(): PendingWork {
    this.#pendingWork ??= new PendingWork();
    return this.#pendingWork;
  }

  /** The artifact that steps emit into. */
  get #sharedAnswer(): AnswerArtifact {
    this.#answer ??= new AnswerArtifact(this.#run, this.#describe(undefined, ANSWER, []).artifactId);
    return this.#answer;
  }

  /** The same, unless no step can have emitted. */
  get #answerSoFar(): AnswerArtifact | undefined {
    return this.#replay && this.#run.record.artifactEntries > 0 ? this.#sharedAnswer : this.#answer;
  }

  /** Takes in what other runs have added while this one held no lease. */
  refresh(): void {
    this.#answer?.refresh();
  }

  /** The run is about to give up its lease, and no half answer may stay. */
  hideDraft(): void {
    this.#answer?.hideDraft();
  }

  emit(attempt: string, content: unknown): Promise<void> {
    if (content !== "" && content !== undefined) this.#sharedAnswer.emit(attempt, this.#quota.parts(content));
    return this.#pace();
  }

  endAttempt(attempt: string, end: AttemptEnd): void {
    if (end === "succeeded") this.#answer?.keep(attempt);
    else if (end === "failed") this.#answerSoFar?.discard(attempt);
    else this.#answer?.drop(attempt);
  }

  /** @param replayed False for progress that no replay comes to again, such as another agent's. */
  progress(content: unknown, replayed = true, options?: ProgressOptions): Promise<void> {
    const { core, record, phase } = this.#run;
    const replay = this.#replay;
    const auth = options?.authRequired === true;
    if (auth && replay) throw new PublicError("A durable agent waits for a credential with task.waitFor.");
    let entry = statusInWords(core, record, auth ? "TASK_STATE_AUTH_REQUIRED" : "TASK_STATE_WORKING", content, options);
    if (auth) entry = { ...entry, awaits: CREDENTIAL, outOfBand: true };
    else if (content === undefined) entry = { ...entry, wordless: true };
    const mark = replayed ? replay?.keys.mark("progress") : undefined;
    const isRepeated = mark !== undefined && record.journal.marks.has(mark.ofAttempt);
    // Progress is a WORKING status, which would hide an open question.
    if (phase === "active" && !this.#questions.isOpen && !isRepeated)
      this.#run.write({ ...entry, mark: mark?.ofAttempt });
    return this.#pace();
  }

  artifact(content: unknown, options?: ChunkOptions): Promise<void> {
    const { record } = this.#run;
    const mark = this.#replay?.keys.mark(`artifact:${options?.artifactId ?? options?.name ?? ""}`);
    const append = options?.append ? true : undefined;
    if (append && !options?.artifactId) throw new TypeError("task.artifact needs an artifactId to append to");
    if (append && mark?.inStep)
      throw new PublicError("A step may run again, so it cannot append to an artifact. Use task.stream.");
    const lastChunk = (options?.lastChunk ?? !append) ? true : undefined;
    const eventMetadata = options?.eventMetadata && metadataOf(options.eventMetadata);
    const given = markSeparateFiles(this.#quota.parts(content));
    const parts = this.#wholeCharacters(append ? markAppended(given) : given, options, mark?.inStep);
    const artifact = this.#describe(options, mark?.ofStep, parts);
    // A step that runs again may give another result. The same code outside a step only repeats itself.
    const repeated =
      mark &&
      record.journal.marks.has(mark.ofStep) &&
      (!mark.inStep || jsonEqual(artifact.parts, record.fold.artifacts.get(artifact.artifactId)?.parts ?? []));
    const at = append ? undefined : this.#run.core.clock.now();
    if (!repeated) this.#run.write({ artifact, at, append, lastChunk, eventMetadata, mark: mark?.ofStep });
    return this.#pace();
  }

  annotate(metadata: unknown): Promise<void> {
    const { record } = this.#run;
    const annotation = metadataOf(metadata);
    const mark = this.#replay?.keys.mark("annotation");
    // A step that runs again may give other values.
    if (!mark || mark.inStep || !record.journal.marks.has(mark.ofStep))
      this.#run.write({ annotation, mark: mark?.ofStep });
    return this.#pace();
  }

  /** @param mark In a durable run, what identifies this stream on every replay. */
  async stream(
    chunks: Chunks,
    options: ArtifactOptions | undefined,
    mark: string | undefined,
  ): Promise<ArtifactStream> {
    const run = this.#run;
    const opening = this.#describe(options, mark, []);
    const logged = this.#replay && run.record.fold.artifacts.get(opening.artifactId)?.parts;
    const writer: ChunkWriter = {
      write: (entry) => run.write(entry),
      amend: (entry, by) => run.writer.amend(entry, by),
    };
    const stream = new ArtifactStream(writer, opening, logged);
    this.#streams = (this.#streams ?? new Set()).add(stream);
    try {
      for await (const chunk of chunks) {
        if (run.phase === "ended") throw run.endReason;
        if (chunk !== "" && chunk !== undefined) stream.push(this.#quota.parts(chunk));
        if (run.writer.isBehind) await run.committed();
      }
      stream.close();
      return stream;
    } finally {
      this.#streams.delete(stream);
    }
  }

  /** Puts out what `run` returned. Gives a promise only if there is something to wait for. */
  result(value: unknown): Promise<unknown> | undefined {
    const mark = this.#replay && "result";
    if (this.#pendingWork?.isEmpty === false)
      return this.#pendingWork.finish(this.#run.core.clock).then(() => this.result(value));
    if (typeof value === "object" && value !== null && Symbol.asyncIterator in value) {
      // A generator begins its own work only as it is read.
      return this.stream(value as Chunks, undefined, mark).then(() => this.#pendingWork && this.result(undefined));
    }
    const mismatch = this.#replay?.mismatch();
    if (mismatch) throw mismatch;
    const answer = this.#answerSoFar;
    if (value === undefined || (typeof value === "string" && answer?.endsWith(value))) return undefined;
    const parts = wholeCharacters(markSeparateFiles(this.#quota.parts(value)));
    this.#run.write({ artifact: this.#describe(undefined, answer?.isBlank ? ANSWER : mark, parts), lastChunk: true });
    return undefined;
  }

  /** Marks the end of each stream that the end of the turn cuts short. */
  close(): void {
    for (const stream of this.#streams ?? []) stream.close();
    this.#answerSoFar?.close();
    for (const [artifactId, buffer] of this.#surrogates ?? []) {
      const parts = buffer.flush();
      if (parts.length > 0) this.#run.write({ artifact: { artifactId, parts }, append: true });
    }
  }

  /** Keeps half a character for the artifact's next chunk, if one may come. A replay skips a step, so none is kept there. */
  #wholeCharacters(parts: Part[], options: ChunkOptions | undefined, inStep: boolean | undefined): Part[] {
    if (!options?.artifactId) return wholeCharacters(parts);
    this.#surrogates ??= new Map();
    const buffer = (options.append && this.#surrogates.get(options.artifactId)) || new SurrogateBuffer();
    this.#surrogates.set(options.artifactId, buffer);
    const whole = buffer.push(parts);
    return options.lastChunk || inStep ? [...whole, ...buffer.flush()] : whole;
  }

  #describe(options: ArtifactOptions | undefined, mark: string | undefined, parts: Part[]): Artifact {
    const replay = this.#replay;
    const artifactId =
      options?.artifactId ?? (mark && replay ? replay.keys.uuid(`artifact ${mark}`) : this.#run.core.ids.next());
    if (!options) return { artifactId, parts };
    return { ...decode(Artifact, toJson({ ...options, artifactId, parts: [{ text: "" }] })), parts };
  }

  /** After the end it rejects, which stops a loop that awaits it. One that does not await it is not disturbed. */
  #pace(): Promise<void> {
    const { phase, writer } = this.#run;
    if (phase !== "ended") return writer.isBehind ? this.#run.committed() : READY;
    return muted(Promise.reject(this.#run.endReason));
  }
}
