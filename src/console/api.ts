/**
 * Everything that passes between the console's page and its server. The page never talks to an agent. It makes calls
 * over one WebSocket at `/api/socket`, however many streams are open. Whatever came from an agent is untrusted.
 */

import type { CheckResult, Report, Violation } from "../conformance/index.ts";
import type {
  Binding,
  CardProblem,
  CardReading,
  RecordedRequest,
  SendMessageRequest,
  StreamResponse,
  Task,
  TaskInspection,
  Version,
} from "../index.ts";
import type { OperationName, UnaryName } from "../protocol/index.ts";

export type { DelegatedTask, TaskInspection, TimelineEvent, WebhookProgress } from "../index.ts";
export type { CardProblem, CheckResult, OperationName, Report, UnaryName, Version, Violation };

/** Cards and `connect` name NATS by a URN, and the console by a word. */
export type BindingName = Binding | "NATS";

/** One of the agents that the console was started for, or that its hub lists. */
export interface AgentEntry {
  /** Safe in a path. */
  readonly id: string;
  readonly name: string;
  readonly url: string;
  /** Whether `inspect` works for it. */
  readonly canInspect: boolean;
}

/** What a hub says of one of its agents. */
export interface Listing extends AgentEntry {
  readonly description?: string;
  readonly version?: string;
  readonly tags: readonly string[];
  /** The ids of its skills. */
  readonly skills: readonly string[];
  readonly isDown: boolean;
  readonly isSigned: boolean;
  /** It is not at the hub's own origin, so it gets none of the hub's credentials. */
  readonly isElsewhere: boolean;
}

/** Without `text` it asks for the whole catalog, whose entries name no media types. */
export type HubQuery = Partial<Record<"text" | "tag" | "skill" | "accepts" | "produces" | "page", string>>;

export interface HubPage {
  readonly listings: readonly Listing[];
  /** A search has none. */
  readonly total?: number;
  /** The `page` that follows. */
  readonly next?: string;
}

export interface Overview {
  readonly agents: readonly AgentEntry[];
  /** The address of the hub that the console browses. */
  readonly hub?: string;
  /**
   * The credentials that the console was started with. They are `locked`, and not sent, until the page has been opened
   * at the address that the console printed.
   */
  readonly credentials: "none" | "held" | "locked";
}

/** Typed in the page. They take the place of those that the console was started with. */
export interface Credentials {
  readonly token?: string;
  /** One key, or several by their schemes' names. */
  readonly apiKey?: string | Readonly<Record<string, string>>;
  readonly basic?: { readonly username: string; readonly password: string };
  readonly headers?: Readonly<Record<string, string>>;
}

/** Whom to call, and how. */
export interface CallTarget {
  /** An `AgentEntry`'s id. */
  readonly agent: string;
  /** The card's first usable ones when left out. */
  readonly binding?: BindingName;
  readonly version?: Version;
  readonly credentials?: Credentials;
  /** The URIs of extensions to activate. */
  readonly extensions?: readonly string[];
}

/** The `card`, the `json` as it arrived, its `signature`, and what is wrong with it. */
export interface CardView extends Omit<CardReading, "url"> {
  readonly url: string;
  readonly problems: readonly CardProblem[];
}

/** Why a call failed. `code` is an `A2AError`'s, or `CONNECTION` if the agent or the console was out of reach. */
export interface CallFailure {
  readonly code: string;
  readonly message: string;
  readonly field?: string;
}

/** A request as it left, with each secret replaced by `HIDDEN`. */
export type WireRequest = Omit<RecordedRequest, "call">;

export const HIDDEN = "[hidden]";

/** A reply's body, or one event of a stream. */
export interface WireEvent {
  /** Its place in the exchange, from 0. Of a long stream, only the first and the latest are kept. */
  readonly index: number;
  /** Milliseconds since the request left. */
  readonly after: number;
  readonly body: string;
  readonly truncated?: true;
  readonly violations: readonly Violation[];
}

/** One real request and what came of it. A retry or a resumption is one of its own. */
export interface WireSummary {
  /** Rises with each request. */
  readonly id: number;
  readonly agent: string;
  readonly operation: OperationName;
  readonly binding: BindingName;
  readonly version: Version;
  readonly startedAt: number;
  /** Milliseconds until it ended. It is still open without this. */
  readonly took?: number;
  /** The HTTP status. gRPC has none. */
  readonly status?: number;
  readonly error?: CallFailure;
  /** How many events and violations there were, kept or not. A unary reply is one event. */
  readonly eventCount: number;
  readonly violationCount: number;
  /** The page made it to refresh a view, and nobody asked for it. */
  readonly background?: true;
}

export interface WireExchange extends WireSummary {
  readonly request: WireRequest;
  /** Only those that matter to A2A. */
  readonly responseHeaders: Readonly<Record<string, string>>;
  readonly events: readonly WireEvent[];
  /** The request as a curl or grpcurl command for a POSIX shell, with secrets hidden. */
  readonly command: string;
}

/** Each call: its `params`, each `event` that it streams, and its `result`. */
export interface Calls {
  overview: { params: object; result: Overview };
  browse: { params: HubQuery; result: HubPage };
  /** Finds one of the hub's agents by its id, as from a saved address. */
  listed: { params: Pick<CallTarget, "agent">; result: AgentEntry | null };
  /** Fetches the card afresh. */
  card: { params: CallTarget; result: CardView };
  /** Runs the conformance check, on the target's binding if it names one. It starts real tasks. */
  check: { params: CallTarget; event: CheckResult; result: Report };
  /** Any unary operation, in the JSON of A2A 1.0 whichever version is spoken. Mark polling as `background`. */
  call: { params: CallTarget & { operation: UnaryName; request: object; background?: boolean }; result: unknown };
  /** Sends a message and gives each event until the task ends or asks. It resumes, and polls an agent that cannot stream. */
  stream: { params: CallTarget & { request: SendMessageRequest }; event: StreamResponse; result: null };
  /** The task as it stands, then its events until it ends or asks. */
  follow: { params: CallTarget & { taskId: string; background?: boolean }; event: StreamResponse; result: null };
  /**
   * The tasks that were started from this console, as last seen, the latest change first, without history or artifacts.
   * An agent without authentication lists none by itself.
   */
  remembered: { params: Pick<CallTarget, "agent">; result: Task[] };
  /** Only for an agent with `canInspect`. */
  inspect: { params: Pick<CallTarget, "agent"> & { taskId: string }; result: TaskInspection };
  /** The log, oldest first, and again whenever it changes, at most ten times a second. It never ends. */
  wire: { params: Pick<CallTarget, "agent">; event: WireSummary[]; result: null };
  /** Ask again when its summary changes. */
  exchange: { params: { id: number }; result: WireExchange };
  clearWire: { params: Pick<CallTarget, "agent">; result: null };
  /**
   * Sends a logged request again with these changes, valid or not. `url` must stay under the interface, and a gRPC body
   * must fit its message. Credentials are the target's. The event is the new exchange's id, and the result its end.
   */
  resend: {
    params: CallTarget & { id: number; request: Partial<Omit<WireRequest, "truncated">> };
    event: number;
    result: WireExchange;
  };
}

export type CallName = keyof Calls;
export type ParamsOf<N extends CallName> = Calls[N]["params"];
export type ResultOf<N extends CallName> = Calls[N]["result"];
export type EventOf<N extends CallName> = Calls[N] extends { event: infer E } ? E : never;

/** With `visitor`, the JSON body of `POST /api/file`, which answers with the bytes as an attachment, or with a `CallFailure`. */
export interface FileRequest extends Pick<CallTarget, "agent"> {
  readonly url: string;
}

/** From the page. `visitor` is a secret that the browser made up, then a space and the printed address's key, if it has one. */
export type PageFrame =
  | { readonly id: number; readonly name: CallName; readonly params: object; readonly visitor: string }
  | { readonly id: number; readonly cancel: true };

/** From the server. A result or an error is a call's last frame. */
export type ServerFrame =
  | { readonly id: number; readonly event: unknown }
  | { readonly id: number; readonly result: unknown }
  | { readonly id: number; readonly error: CallFailure };
