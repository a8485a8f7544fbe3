/** The options that each verb of the task handle takes. A mistyped one could skip an approval or a retry. */
import type { DelegationOptions } from "../../agent/call.ts";
import type { AskOptions, PatchOptions, StepOptions, WaitOptions } from "../../agent/durable-task.ts";
import type {
  ArtifactOptions,
  ChunkOptions,
  EarlierTurnsOptions,
  EventOptions,
  FilesOptions,
  ProgressOptions,
} from "../../agent/task.ts";
import { checkOptions, type KnownOptions } from "../../protocol/options.ts";

const EVENT: KnownOptions<EventOptions> = { eventMetadata: true };
const ARTIFACT: KnownOptions<ArtifactOptions> = {
  artifactId: true,
  name: true,
  description: true,
  metadata: true,
  extensions: true,
};

const OPTIONS = {
  earlierTasks: { limit: true },
  earlierTurns: { limit: true, oldestFirst: "boolean", until: "function" } satisfies KnownOptions<EarlierTurnsOptions>,
  files: { maxBytes: true, signal: true } satisfies KnownOptions<FilesOptions>,
  progress: { ...EVENT, authRequired: "boolean" } satisfies KnownOptions<ProgressOptions>,
  artifact: { ...ARTIFACT, ...EVENT, append: "boolean", lastChunk: "boolean" } satisfies KnownOptions<ChunkOptions>,
  stream: ARTIFACT,
  call: {
    skill: true,
    progress: "boolean",
    onEvent: "function",
    onQuestion: "function",
    contextId: true,
    referenceTaskIds: true,
    metadata: true,
    acceptedOutputModes: true,
    timeout: true,
    retries: true,
  } satisfies KnownOptions<DelegationOptions & { skill?: string }>,
  step: {
    retries: true,
    backoff: true,
    timeout: true,
    retryIf: "function",
    beforeRetry: "function",
    limit: { key: true, max: true },
    nested: "boolean",
  } satisfies KnownOptions<StepOptions>,
  patched: { deprecated: "boolean" } satisfies KnownOptions<PatchOptions>,
  ask: { from: true, to: true, confidential: true, timeout: true, details: "boolean" } satisfies KnownOptions<
    AskOptions & { details?: true }
  >,
  waitFor: { timeout: true, callback: "function", auth: true } satisfies KnownOptions<WaitOptions>,
} as const;

/** Gives `options` back, if the verb takes them all. */
export function optionsOf<T>(verb: keyof typeof OPTIONS, options: T): T {
  checkOptions(`task.${verb}`, options, OPTIONS[verb]);
  return options;
}
