/** The entries of a task's log. They are part of the store's format. */

import type {
  Artifact,
  Message,
  Part,
  StreamResponse,
  TaskArtifactUpdateEvent,
  TaskStatus,
  TaskStatusUpdateEvent,
} from "../protocol/schema.ts";
import type { Json, JsonObject } from "../protocol/shape.ts";
import { isSettled } from "../protocol/states.ts";
import type { Caller } from "../security/scheme.ts";
import type { ModelUsage } from "../telemetry/model-usage.ts";
import type { Carrier } from "../telemetry/spans.ts";

/** A task as it stood at some time: its id, and the length of its log then. */
export type TaskVersion = readonly [id: string, position: number];

/** A skill's checked input, as JSON. */
export interface StoredInput {
  readonly value: unknown;
  /** The paths at which `value` has a number that stands for a Date. */
  readonly dates?: readonly (readonly string[])[];
  /** The paths at which it has a null that the schema fills in, from what the caller gave. */
  readonly remade?: { readonly paths: readonly (readonly string[])[]; readonly given: unknown };
}

/** A message that starts a turn, with all that the handler may read of its request. */
export interface Turn {
  readonly message: Message;
  readonly at: string;
  readonly caller?: Caller;
  /** The caller is not the task's owner, so the turn sees no other task. */
  readonly guest?: true;
  /** Of a task's first turn: the task has an inbox, whatever its agent's code says later. */
  readonly conversational?: true;
  /** Of the turn that selected it: the skill whose handler runs the task, and its input. */
  readonly skill?: string;
  readonly input?: StoredInput;
  readonly extensions?: readonly string[];
  readonly metadata?: JsonObject;
  readonly acceptedOutputModes?: readonly string[];
  /** The span of its request, under which every run of the turn goes on. */
  readonly trace?: Carrier;
  /** The turn may be replayed. Then what it can see of other tasks is fixed here. */
  readonly durable?: {
    readonly earlier: readonly TaskVersion[];
    /** The context has more tasks than `earlier` names. */
    readonly more?: true;
    readonly referenced: readonly TaskVersion[];
  };
}

/** A durable handler began to wait. */
export interface Wait {
  readonly key: string;
  /** When it stops waiting. */
  readonly until?: number;
  /** Of an `ask`: a digest of the question. */
  readonly asked?: string;
  /** Of a `waitFor`: its name, the secret in its callback URL, and whether it waits for a credential. */
  readonly name?: string;
  readonly token?: string;
  readonly auth?: true;
}

/** Names a wait among those of all tasks. Each journal of a task counts its keys anew. */
export interface WaitId {
  readonly taskId: string;
  readonly journalNumber: number;
  readonly key: string;
}

/** How a step or a wait ended. The first one for a key counts. */
export interface Outcome {
  readonly key: string;
  readonly at: number;
  /** How long a step took. */
  readonly took?: number;
  readonly value?: Json;
  /** `value` is base64 that stands for bytes. */
  readonly bytes?: true;
  /** The properties of `value` that are not enumerable. One that was not recorded has no `value`. */
  readonly hidden?: readonly { readonly keys: readonly string[]; readonly name: string; readonly value?: Json }[];
  readonly error?: { readonly name: string; readonly message: string; readonly fields?: JsonObject };
  /** Its error is no reason to try again: `retryIf` has said so, or only its result could not be recorded. */
  readonly final?: true;
  /** How long the error asked to be left alone for. */
  readonly retryAfter?: number;
  /** A digest of what the step was to do, by which a replay notices that two have changed places. */
  readonly fingerprint?: string;
  /** The calls of models that the attempt has reported. */
  readonly usage?: readonly ModelUsage[];
  /** Verbs were called inside this attempt. A replay passes over them. */
  readonly nested?: true;
  /** `task.messages` has taken all that the inbox had before this entry. */
  readonly readsInbox?: true;
  readonly expired?: true;
  /** The position of the signal that the wait took. */
  readonly signal?: number;
  /** The value is a credential, which is not stored. */
  readonly withheld?: true;
  readonly answer?: { readonly message: Message; readonly caller?: Caller };
  /** The span of the request that brought `answer`. */
  readonly trace?: Carrier;
}

/** `task.patched` has given true. Only code that has this patch may go on from here, unless it is deprecated. */
export interface Patch {
  readonly key: string;
  readonly deprecated?: true;
}

/** The process that ran the task was lost. */
export interface CrashEntry {
  /** When that was noticed. */
  readonly crash: number;
  /** From now on it runs among no more than this many suspects. */
  readonly among?: number;
  /** No other suspect was running beside it. */
  readonly alone?: true;
  /** The task only waited for a step's slot, so this does not count against it. */
  readonly excused?: true;
}

/** A value for a `waitFor`, which need not have begun. */
export interface Signal {
  /** Chosen by the sender, so that a repeat can be told. */
  readonly id?: string;
  readonly at: number;
  readonly name: string;
  readonly value?: Json;
}

/** A task at another agent, which has accepted this round of the call with this key. */
export interface Remote {
  readonly key: string;
  readonly round: number;
  readonly url: string;
  readonly taskId: string;
  /** When the call times out. */
  readonly until?: number;
}

/** Of a task that a gateway keeps: the agent's own ids for it. */
export interface Relayed {
  readonly taskId: string;
  readonly contextId?: string;
  /** The ids of messages and of the tasks that they refer to: the agent's, then the caller's. */
  readonly aliases: [theirs: string, ours: string][];
}

/** A durable handler starts again with an empty journal. This holds what it needs of the journal before. */
export interface Continuation {
  readonly at: number;
  /** What the handler passed on to itself. */
  readonly state?: Json;
  /** How many journals the task has had, with the one that begins here. */
  readonly journal: number;
  /** The signals that no wait has taken, by their position in the log. */
  readonly signals: readonly (readonly [position: number, signal: Signal])[];
  /** The positions of the inbox's messages that have not been read. */
  readonly unread?: readonly number[];
}

export interface StatusEntry {
  readonly status: TaskStatus;
  /** Identifies a durable handler's output, so that a replay does not repeat it. */
  readonly mark?: string;
  /** The wait that this status shows. Without it, an interrupted state is the end of a turn. */
  readonly awaits?: string;
  /** The rest of its question, which only guests are shown. It is not in `status`, which goes to the owner in many ways. */
  readonly confidential?: Part[];
  /** That wait does not end with a message, so a send's stream stays open. */
  readonly outOfBand?: true;
  /** Progress without a message, which could not otherwise be told from the engine's own WORKING. */
  readonly wordless?: true;
  /** It says that the task has been held, since this time. */
  readonly heldSince?: number;
  /** Its question is in the history already. */
  readonly restated?: true;
  /** The handler has completed, but a message in the inbox begins another turn. Its words join the history. */
  readonly completesTurn?: true;
  /** The message is the whole answer, unless the task has been shown. */
  readonly reply?: true;
  readonly eventMetadata?: JsonObject;
}

export interface ArtifactEntry {
  readonly artifact: Artifact;
  /** When `task.artifact` began it. */
  readonly at?: number;
  readonly append?: true;
  readonly lastChunk?: true;
  /** The chunks from this one on are those of the attempt with this key, and stay only if it succeeds. */
  readonly draftOf?: string;
  /** It puts the artifact back to what it was before such chunks. */
  readonly takesBack?: true;
  readonly mark?: string;
  readonly eventMetadata?: JsonObject;
}

export type Entry =
  | { readonly turn: Turn }
  /** A message for `task.messages`, with what it takes to begin a turn if the handler does not read it. */
  | { readonly inbox: Turn }
  /** The inbox's message at this position begins a turn. */
  | { readonly inboxTurn: number }
  | StatusEntry
  | ArtifactEntry
  /** Keys of the task's metadata. */
  | { readonly annotation: JsonObject; readonly mark?: string }
  | { readonly wait: Wait }
  /** The attempt at a step with this key has begun. One that is over in a moment has only its outcome. */
  | { readonly began: string }
  | { readonly outcome: Outcome }
  | { readonly patch: Patch }
  | { readonly signal: Signal }
  | { readonly remote: Remote }
  | { readonly relayed: Relayed }
  /** The remote task of the call with this key has ended. */
  | { readonly returned: string }
  /** Takes the place of all earlier `remote` and `returned` entries. */
  | { readonly remotes: readonly Remote[] }
  | CrashEntry
  /** A task that has crashed before does nothing but wait for a step's slot, until its next entry. */
  | { readonly inLine: true }
  /** It has run for so long since its last crash, by this time, that it is no longer a suspect. */
  | { readonly cleared: number }
  /** Makes the row that took the task unlike any other process's try at the same. */
  | { readonly claim: string }
  | { readonly continuation: Continuation };

export function agentMessage(messageId: string, contextId: string, taskId: string | undefined, parts: Part[]): Message {
  return { messageId, contextId, taskId, role: "ROLE_AGENT", parts };
}

/** The status of a task whose log has only its first turn. */
export function submitted(turn: Turn): TaskStatus {
  return { state: "TASK_STATE_SUBMITTED", timestamp: turn.at };
}

/** The status with its confidential parts. */
export function wholeStatus({ status, confidential }: StatusEntry): TaskStatus {
  const { message } = status;
  if (!message || !confidential) return status;
  return { ...status, message: { ...message, parts: [...message.parts, ...confidential] } };
}

/** Takes a draft back. A2A cannot remove an artifact, so one that has nothing left gets an empty text. */
export function takingBack(artifactId: string, kept: Part[]): ArtifactEntry {
  return { artifact: { artifactId, parts: kept.length > 0 ? kept : [{ text: "" }] }, takesBack: true };
}

/** Whether this entry is one that the handler has put out. The first such settles what a message to an agent with `mayReply` is answered with. */
export function isOutput(entry: Entry): boolean {
  if (!("status" in entry))
    return "artifact" in entry || "annotation" in entry || "wait" in entry || "continuation" in entry;
  return entry.status.message !== undefined || entry.wordless === true || isSettled(entry.status.state);
}

/** A message that joins the history in the middle of a task, of which followers get no sign. */
export function interjectionOf(entry: Entry): Message | undefined {
  if ("inbox" in entry) return entry.inbox.message;
  return "status" in entry && entry.completesTurn ? entry.status.message : undefined;
}

/** The bare Message that such an entry stands for, if any. */
export function replyOf(entry: Entry): Message | undefined {
  if (!("status" in entry && entry.reply && entry.status.message)) return undefined;
  const { taskId: _, ...reply } = entry.status.message;
  return reply;
}

/** What followers and webhooks are told of the entry at `position`. The journal is the agent's own business. */
export function toEvent(entry: Entry, position: number, taskId: string, contextId: string): StreamResponse | undefined {
  if ("artifact" in entry) {
    const artifactUpdate: TaskArtifactUpdateEvent = { taskId, contextId, artifact: entry.artifact };
    if (entry.append) artifactUpdate.append = true;
    if (entry.lastChunk) artifactUpdate.lastChunk = true;
    if (entry.eventMetadata) artifactUpdate.metadata = entry.eventMetadata;
    return { artifactUpdate };
  }
  if ("status" in entry) {
    const statusUpdate: TaskStatusUpdateEvent = { taskId, contextId, status: entry.status };
    if (entry.eventMetadata) statusUpdate.metadata = entry.eventMetadata;
    return { statusUpdate };
  }
  if (position > 1 || !("turn" in entry)) return undefined;
  return { task: { id: taskId, contextId, status: submitted(entry.turn), history: [entry.turn.message] } };
}
