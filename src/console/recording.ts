import type { HttpReply } from "../bindings/http/client.ts";
import { parseReply } from "../bindings/http/transport.ts";
import type { OutboundCall } from "../bindings/transport.ts";
import { Secrets } from "../client/auth/secrets.ts";
import { violationsOf } from "../conformance/index.ts";
import { truncate } from "../protocol/characters.ts";
import { isObject } from "../protocol/decode.ts";
import { WIRE_LIMITS } from "../protocol/limits.ts";
import type { Access } from "./agents.ts";
import {
  HIDDEN,
  type Violation,
  type WireEvent,
  type WireExchange,
  type WireRequest,
  type WireSummary,
} from "./api.ts";
import { commandFor } from "./command.ts";
import { failureOf } from "./failure.ts";
import type { WireLog } from "./wire-log.ts";

const KEPT_CHARACTERS = 64 * 1024;
/** Kept of a stream's first events, of its latest, and of those between them that have violations. */
const KEPT_EVENTS = 50;
const RESPONSE_HEADERS = ["content-type", "a2a-extensions", "x-a2a-extensions", "retry-after", "www-authenticate"];
const PROTOCOL_HEADER = /^(a2a-version|(x-)?a2a-extensions)$/;
/** What a webhook's configuration holds. */
const SECRET_FIELD = /("(?:token|credentials)"\s*:\s*")(?:[^"\\]|\\.)+/g;

type Kind = Pick<WireSummary, "operation" | "binding" | "version"> & { readonly background?: boolean };

/** One request and what came of it. Secrets are hidden before anything is kept. */
export class Recording {
  readonly owner: string | undefined;
  readonly summary: { -readonly [K in keyof WireSummary]: WireSummary[K] };
  /** How many characters it holds. */
  size = 0;
  readonly #log: WireLog;
  readonly #secrets: Secrets;
  readonly #secretHeaders: ReadonlySet<string>;
  readonly #secretParameters: readonly string[];
  readonly #start = performance.now();
  readonly #early: WireEvent[] = [];
  readonly #latest: WireEvent[] = [];
  readonly #responseHeaders: Record<string, string> = {};
  #request: WireRequest = { method: "POST", url: "", headers: {} };

  constructor(log: WireLog, { agent, owner, options }: Access, { headers, query }: OutboundCall, kind: Kind) {
    const secret = Object.entries(headers).filter(([name]) => !PROTOCOL_HEADER.test(name));
    this.#secrets = new Secrets(options);
    this.#secrets.learn({ headers: Object.fromEntries(secret), query });
    this.#secretHeaders = new Set(secret.map(([name]) => name));
    this.#secretParameters = [...new URLSearchParams(query).keys()];
    this.#log = log;
    this.owner = owner;
    const counts = { eventCount: 0, violationCount: 0 };
    const background = kind.background || undefined;
    this.summary = { id: log.nextId(), agent, ...kind, background, startedAt: Date.now(), ...counts };
  }

  sent({ method, url, headers, body }: WireRequest): void {
    const address = new URL(url);
    for (const name of this.#secretParameters)
      if (address.searchParams.has(name)) address.searchParams.set(name, HIDDEN);
    const shown = Object.entries(headers).map(([name, value]) => {
      const scheme = (name === "authorization" && /^(bearer|basic) /i.exec(value)?.[0]) || "";
      return [name, this.#secretHeaders.has(name) ? scheme + HIDDEN : value];
    });
    const kept = body === undefined ? {} : this.#keep(body);
    this.#request = { method, url: address.href, headers: Object.fromEntries(shown), ...kept };
    this.size += sizeOf(this.#request);
    this.#log.add(this);
  }

  answered(reply: HttpReply): void {
    this.summary.status = reply.status;
    for (const name of RESPONSE_HEADERS) {
      const value = reply.header(name);
      if (value !== undefined) this.#responseHeaders[name] = this.#secrets.show(value);
    }
  }

  heard(text: string, { isResult = (this.summary.status ?? 0) < 300 } = {}): void {
    const violations = (isResult ? this.#judge(text) : []).map((each) => ({
      ...each,
      field: this.#secrets.show(each.field),
      problem: this.#secrets.show(each.problem),
    }));
    const event = { index: this.summary.eventCount++, after: this.#elapsed(), ...this.#keep(text), violations };
    this.summary.violationCount += violations.length;
    this.size += sizeOf(event);
    this.#latest.push(event);
    const oldest = this.#latest.length > KEPT_EVENTS ? this.#latest.shift() : undefined;
    if (oldest && this.#early.length < KEPT_EVENTS * (oldest.violations.length > 0 ? 2 : 1)) this.#early.push(oldest);
    else if (oldest) this.size -= sizeOf(oldest);
    this.#log.changed();
  }

  end(error: unknown): void {
    this.summary.took = this.#elapsed();
    if (error !== undefined) {
      const failure = failureOf(error);
      this.summary.error = { code: failure.code, message: this.#secrets.show(failure.message) };
    }
    this.#log.changed();
  }

  get exchange(): WireExchange {
    return {
      ...this.summary,
      request: this.#request,
      responseHeaders: this.#responseHeaders,
      events: [...this.#early, ...this.#latest],
      command: commandFor(this.summary, this.#request),
    };
  }

  #elapsed(): number {
    return Math.round((performance.now() - this.#start) * 10) / 10;
  }

  #keep(text: string): Pick<WireEvent, "body" | "truncated"> {
    const isLong = text.length > KEPT_CHARACTERS;
    // A slice would keep the whole text in memory.
    const start = isLong ? Buffer.from(truncate(text, KEPT_CHARACTERS)).toString() : text;
    const body = this.#secrets.hide(start).replace(SECRET_FIELD, `$1${HIDDEN}`);
    return { body, truncated: isLong || undefined };
  }

  /** Of 0.3, only the envelope is judged. */
  #judge(text: string): Violation[] {
    const { operation, binding, version } = this.summary;
    const broken = (field: string, section: string, problem: string, fix: string): Violation[] => [
      { level: "MUST", field, section, problem, fix },
    ];
    let json: unknown;
    try {
      json = parseReply(text, WIRE_LIMITS);
    } catch {
      // It nests too deep to walk, and the client refuses it.
      return [];
    }
    if (json === undefined) return broken("", "5.5", "It is not JSON", "Answer with JSON");
    if (isObject(json) && isObject(json.error)) return [];
    const isWrapped = binding === "JSONRPC" || binding === "NATS";
    if (isWrapped && !(isObject(json) && json.jsonrpc === "2.0" && "result" in json))
      return broken("", "9", "It is not a JSON-RPC 2.0 response", 'Write "jsonrpc": "2.0", and a result or an error');
    const result = isWrapped && isObject(json) ? json.result : json;
    return version === "1.0" ? violationsOf(operation, result, { protobuf: binding === "GRPC" }) : [];
  }
}

const sizeOf = (kept: object): number => JSON.stringify(kept).length;
