/** The latest requests to the agents, with what came of them, for the page's wire view. */
import { EventEmitter, once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { violationsOf } from "../conformance/index.ts";
import {
  A2AError,
  type RecordedCall,
  type RecordedMessage,
  type RecordedRequest,
  type RecordedResponse,
  type RequestListener,
  type ResponseListener,
} from "../index.ts";
import { isObject, truncate } from "../protocol/index.ts";
import { type AgentAccess, mayRead } from "./agents.ts";
import type { Violation, WireEvent, WireExchange, WireRequest, WireSummary } from "./api.ts";
import { failureOf } from "./failure.ts";
import { shellCommandFor } from "./shell-command.ts";

/** Polling has a bound of its own, so that it never pushes out what a person sent. */
const MAX_ENTRIES = { asked: 500, background: 50 };
const MAX_CHARACTERS = 32 * 1024 * 1024;
const UPDATE_INTERVAL = 100;
/** Kept of a stream's first events, of its latest, and of those between them that have violations. */
const KEPT_EVENTS = 50;
/** Of an error's message, a header or a violation. */
const MAX_NOTE_LENGTH = 1000;

interface Logging {
  /** The page makes the calls to refresh a view, and nobody asked for them. */
  readonly background?: boolean;
  readonly onEntry?: (entry: WireLogEntry) => void;
}

export class WireLog {
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #entries: WireLogEntry[] = [];
  #lastId = 0;
  #revision = 0;

  /** The `onRequest` of a client whose calls are to be logged. */
  listener({ agent, owner }: AgentAccess, { background, onEntry }: Logging = {}): RequestListener {
    return ({ call, ...request }, hide) => {
      if (!call) return undefined;
      const summary = { id: ++this.#lastId, agent, ...call, background: background || undefined };
      const entry = new WireLogEntry({ summary, owner, request, hide, onChange: () => this.#changed() });
      this.#add(entry);
      onEntry?.(entry);
      return entry;
    };
  }

  #add(entry: WireLogEntry): void {
    this.#entries.push(entry);
    const room = { ...MAX_ENTRIES, characters: MAX_CHARACTERS };
    const fits = ({ summary, size }: WireLogEntry): boolean => {
      if (room[summary.background ? "background" : "asked"]-- <= 0) return false;
      room.characters -= size;
      return room.characters >= 0;
    };
    this.#entries = this.#entries.toReversed().filter(fits).reverse();
    this.#changed();
  }

  #changed(): void {
    this.#revision++;
    this.#changes.emit("change");
  }

  get(id: number, visitor: string): WireLogEntry {
    const found = this.#entries.find(({ summary, owner }) => summary.id === id && mayRead(visitor, owner));
    if (found) return found;
    throw new A2AError("INVALID_PARAMS", "That request is no longer in the log");
  }

  clear(agent: string, visitor: string): void {
    this.#entries = this.#entries.filter((each) => !isShown(each, agent, visitor));
    this.#changed();
  }

  async *watch(agent: string, visitor: string, signal: AbortSignal): AsyncGenerator<WireSummary[]> {
    for (;;) {
      const shown = this.#revision;
      yield this.#entries.filter((each) => isShown(each, agent, visitor)).map(({ summary }) => summary);
      await setTimeout(UPDATE_INTERVAL, undefined, { signal });
      if (shown === this.#revision) await once(this.#changes, "change", { signal });
    }
  }
}

function isShown({ summary, owner }: WireLogEntry, agent: string, visitor: string): boolean {
  return summary.agent === agent && mayRead(visitor, owner);
}

interface WireLogEntryOptions {
  readonly summary: Omit<WireSummary, "startedAt" | "eventCount" | "violationCount">;
  readonly owner: string | undefined;
  readonly request: WireRequest;
  readonly hide: (text: string) => string;
  readonly onChange: () => void;
}

/** One request and what came of it. */
export class WireLogEntry implements ResponseListener {
  readonly owner: string | undefined;
  readonly summary: { -readonly [K in keyof WireSummary]: WireSummary[K] };
  /** How many characters it holds. */
  size: number;
  readonly #request: WireRequest;
  readonly #hide: (text: string) => string;
  readonly #onChange: () => void;
  readonly #start = performance.now();
  readonly #early: WireEvent[] = [];
  readonly #latest: WireEvent[] = [];
  readonly #responseHeaders: Record<string, string> = {};

  constructor({ summary, owner, request, hide, onChange }: WireLogEntryOptions) {
    this.summary = { ...summary, startedAt: Date.now(), eventCount: 0, violationCount: 0 };
    this.owner = owner;
    this.size = sizeOf(request);
    this.#request = request;
    this.#hide = hide;
    this.#onChange = onChange;
  }

  onResponse({ status, headers }: RecordedResponse): void {
    this.summary.status = status;
    for (const [name, value] of Object.entries(headers)) this.#responseHeaders[name] = this.#note(value);
  }

  onMessage({ body, truncated, json, isResult }: RecordedMessage): void {
    const found = isResult ? violationsIn(json, this.summary) : [];
    const violations = found.map((each) => ({
      ...each,
      field: this.#note(each.field),
      problem: this.#note(each.problem),
    }));
    this.summary.violationCount += violations.length;
    this.#keep({ index: this.summary.eventCount++, after: this.#elapsed(), body, truncated, violations });
    this.#onChange();
  }

  onEnd(error: unknown): void {
    this.summary.took = this.#elapsed();
    if (error !== undefined) {
      const { code, message } = failureOf(error);
      this.summary.error = { code, message: this.#note(message) };
    }
    this.#onChange();
  }

  get exchange(): WireExchange {
    return {
      ...this.summary,
      request: this.#request,
      responseHeaders: this.#responseHeaders,
      events: [...this.#early, ...this.#latest],
      command: shellCommandFor(this.summary, this.#request),
    };
  }

  /** The request as the client recorded it. */
  get recorded(): RecordedRequest {
    const { operation, binding, version } = this.summary;
    return { ...this.#request, call: { operation, binding, version } };
  }

  #keep(event: WireEvent): void {
    this.size += sizeOf(event);
    this.#latest.push(event);
    const oldest = this.#latest.length > KEPT_EVENTS ? this.#latest.shift() : undefined;
    if (!oldest) return;
    const room = oldest.violations.length > 0 ? 2 * KEPT_EVENTS : KEPT_EVENTS;
    if (this.#early.length < room) this.#early.push(oldest);
    else this.size -= sizeOf(oldest);
  }

  #note(text: string): string {
    const hidden = this.#hide(text);
    return hidden.length > MAX_NOTE_LENGTH ? `${truncate(hidden, MAX_NOTE_LENGTH)}…` : hidden;
  }

  #elapsed(): number {
    return Math.round((performance.now() - this.#start) * 10) / 10;
  }
}

const sizeOf = (kept: object): number => JSON.stringify(kept).length;

/** What is wrong with one reply or event. Of 0.3, only the envelope is judged. */
function violationsIn(json: unknown, { operation, binding, version }: RecordedCall): Violation[] {
  const broken = (section: string, problem: string, fix: string): Violation[] => [
    { level: "MUST", field: "", section, problem, fix },
  ];
  if (json === undefined) return broken("5.5", "It is not JSON", "Answer with JSON");
  if (isObject(json) && isObject(json.error)) return [];
  let result: unknown = json;
  if (binding === "JSONRPC" || binding === "NATS") {
    if (!(isObject(json) && json.jsonrpc === "2.0" && "result" in json))
      return broken("9", "It is not a JSON-RPC 2.0 response", 'Write "jsonrpc": "2.0", and a result or an error');
    result = json.result;
  }
  return version === "1.0" ? violationsOf(operation, result, { protobuf: binding === "GRPC" }) : [];
}
