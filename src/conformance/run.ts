import { boundedFetch } from "../bindings/http/bounded-fetch.ts";
import { withBroker } from "../bindings/nats/broker.ts";
import { Secrets } from "../client/auth/secrets.ts";
import { CONNECT_OPTIONS, type ConnectOptions, clientLimits } from "../client/connect-options.ts";
import { withFileRead } from "../client/discovery/card-file.ts";
import { discover } from "../client/discovery/discover.ts";
import type { AgentSource } from "../client/discovery/find-card.ts";
import { type OpenTransport, versionOf } from "../client/discovery/versions.ts";
import { onNode } from "../client/platforms/node.ts";
import { decode } from "../protocol/decode.ts";
import { type Duration, toMilliseconds } from "../protocol/duration.ts";
import { A2AError } from "../protocol/errors.ts";
import { accepts } from "../protocol/media-types.ts";
import { checkOptions, type KnownOptions } from "../protocol/options.ts";
import { Part } from "../protocol/schema.ts";
import type { AgentCard, AgentInterface } from "../protocol/schema-card.ts";
import { CheckFailure, Skip, SkipAll } from "./assertions.ts";
import type { ConformanceCheck } from "./check.ts";
import { ACCESS, FIRST_CALL } from "./checks/access.ts";
import { cardResults } from "./checks/card.ts";
import { FORMATS } from "./checks/formats.ts";
import { LISTS } from "./checks/lists.ts";
import { REFUSALS } from "./checks/refusals.ts";
import { STREAMS } from "./checks/streams.ts";
import { TASKS } from "./checks/tasks.ts";
import { WEBHOOKS } from "./checks/webhooks.ts";
import { cleanUp } from "./clean-up.ts";
import { Probe, type ProbeOptions } from "./probe.ts";
import { type CheckSetup, openRawClient, type RawClient } from "./raw-client.ts";
import { type CheckOutcome, type CheckResult, type Report, type Rule, reportOf, type Shortfall } from "./report.ts";

type ConnectOption = "token" | "apiKey" | "basic" | "oauth" | "tls" | "headers" | "extensions" | "allowHosts" | "trust";

/** How an agent is checked. It is reached and signed in to by `connect`'s options. */
export interface CheckOptions
  extends Pick<ConnectOptions, ConnectOption | "cardMustAsk" | "nats" | "fetch" | "resolve"> {
  /** Only these. All that the card lists when left out. */
  bindings?: readonly NonNullable<ConnectOptions["binding"]>[];
  /** What each message says. A greeting, in a media type that the card accepts, when left out. */
  message?: string | readonly Part[];
  /** What to register as a webhook. When left out, a name under `.invalid`, which nobody can own. */
  webhookUrl?: string;
  /** For one answer, or for a task to settle. 10 seconds when left out. */
  patience?: Duration;
  /** For all the checks, after which the rest are skipped. 5 minutes when left out. */
  timeout?: Duration;
  /** Stops the checks. What they started is cleaned up, and then the call rejects. */
  signal?: AbortSignal;
  /** Told each result as it is known. */
  onResult?: (result: CheckResult) => void;
}

const { binding: _binding, onRequest: _onRequest, ...CONNECTING } = CONNECT_OPTIONS;
const OPTIONS: KnownOptions<CheckOptions> = {
  ...CONNECTING,
  bindings: "list",
  message: true,
  webhookUrl: true,
  patience: true,
  onResult: "function",
};

/** In the order in which they run. */
export const CHECKS = [...FIRST_CALL, ...TASKS, ...STREAMS, ...LISTS, ...WEBHOOKS, ...REFUSALS, ...ACCESS, ...FORMATS];
const MAX_INTERFACES = 16;
const INTERFACE: Rule = { id: "interface", level: "MUST", section: "8.3.1", title: "The interface can be checked" };
/** A timer fires at once if it is set for longer. */
const timeOf = (given: Duration, name: string): number => Math.min(Math.ceil(toMilliseconds(given, name)), 2 ** 31 - 1);

/**
 * Checks an agent against A2A 1.0 from outside, on each interface of its card. It sends messages, which start real tasks.
 * It rejects if there is no card to be had. Whatever else goes wrong is in the report.
 */
export async function checkAgent(source: AgentSource, given: CheckOptions = {}): Promise<Report> {
  checkOptions("checkAgent", given, OPTIONS);
  const { bindings, message, webhookUrl = "https://holdfast-check.invalid/webhook", onResult, ...rest } = given;
  const { patience = "10s", timeout = "5m", ...connecting } = rest;
  const wait = timeOf(patience, "patience");
  const closing = new AbortController();
  const deadline = new AbortController();
  const timeUp = new DOMException("The time for the whole check is up", "TimeoutError");
  const timer = setTimeout(() => deadline.abort(timeUp), timeOf(timeout, "timeout")).unref();
  const signal = AbortSignal.any([deadline.signal, ...(given.signal ? [given.signal] : [])]);
  const [named, options] = withBroker(source, { ...connecting, signal, cache: false });
  const secrets = new Secrets(options);
  const results: CheckResult[] = [];
  const shortfalls: Shortfall[] = [];
  const leftBehind: string[] = [];
  const finished: ProbeOptions["finished"] = [];
  const discovery = await discover(onNode, await withFileRead(named), options, async (found) => found);
  const { platform, found } = discovery;
  const { card } = found;
  const signIn = { fetch: boundedFetch(platform.http), signal: closing.signal, session: {} };
  const limits = clientLimits({ messageBytes: 16 * 1024 * 1024 });
  const setup: CheckSetup = { ...discovery, options, limits, wait, secrets, signIn };

  function record(target: string, { id, level, section, title }: Rule, outcome: CheckOutcome): void {
    const shown = { ...outcome };
    for (const [key, text] of Object.entries(outcome))
      if (key !== "outcome") Object.assign(shown, { [key]: secrets.show(text) });
    const result = { target, id, level, section, title, ...shown };
    results.push(result);
    onResult?.(result);
  }

  function addShortfall(target: string, error: unknown): string {
    const isAccess = error instanceof A2AError && /^(UNAUTHENTICATED|PERMISSION_DENIED)$/.test(error.code);
    const said = error instanceof Error ? error.message : String(error);
    const reason = secrets.show(signal.aborted ? timeUp.message : said);
    const kind = error instanceof SkipAll ? error.kind : isAccess ? "credentials" : "unreachable";
    shortfalls.push({ target, kind: signal.aborted ? "timeout" : kind, reason });
    return reason;
  }

  async function runChecks(target: string, probe: Probe): Promise<void> {
    let halted: string | undefined;
    // What needs no credentials is checked without them, and what has been seen is judged in any case.
    const goesOn = (check: ConformanceCheck): boolean =>
      FORMATS.includes(check) || (ACCESS.includes(check) && shortfalls.at(-1)?.kind === "credentials");
    for (const check of CHECKS) {
      given.signal?.throwIfAborted();
      let outcome: CheckOutcome = { outcome: "passed" };
      let { section } = check;
      try {
        if (halted !== undefined && !goesOn(check)) throw new Skip(halted);
        await check.run(probe);
      } catch (error) {
        given.signal?.throwIfAborted();
        if (error instanceof CheckFailure) {
          const { sent, received } = error.exchange;
          section = error.exact?.section ?? section;
          outcome = { outcome: "failed", problem: error.message, sent, received, fix: error.exact?.fix ?? check.fix };
        } else if (error instanceof Skip && !(error instanceof SkipAll)) {
          outcome = { outcome: "skipped", reason: error.message };
        } else {
          halted = addShortfall(target, error);
          outcome = { outcome: "skipped", reason: halted };
        }
      }
      record(target, { ...check, section }, outcome);
    }
  }

  async function checkInterface(
    target: string,
    entry: AgentInterface,
    open: OpenTransport,
    parts: Part[],
  ): Promise<void> {
    let client: RawClient;
    try {
      client = await openRawClient(entry, open, setup);
    } catch (error) {
      return record(target, INTERFACE, { outcome: "skipped", reason: addShortfall(target, error) });
    }
    const hasCertificate = given.tls?.cert !== undefined;
    const probe = new Probe(client, { card, entry, parts, webhookUrl, wait, hasCertificate, signal, finished });
    try {
      await runChecks(target, probe);
    } finally {
      for (const left of await cleanUp(probe, client)) leftBehind.push(secrets.show(left));
      client.close();
    }
  }

  try {
    const parts = partsFor(card, message);
    for (const [rule, outcome] of await cardResults(setup, typeof source === "string" || source instanceof URL))
      record("card", rule, outcome);
    const wanted = card.supportedInterfaces.filter(
      ({ protocolBinding }) => bindings?.some((each) => each.toUpperCase() === protocolBinding.toUpperCase()) ?? true,
    );
    let opened = 0;
    for (const entry of wanted.slice(0, MAX_INTERFACES)) {
      const target = secrets.show(`${entry.protocolBinding} ${entry.protocolVersion} ${entry.url}`);
      const open = platform.bindings.get(entry.protocolBinding.toUpperCase());
      if (open && versionOf(entry) === "1.0") {
        opened++;
        await checkInterface(target, entry, open, parts);
      } else {
        const reason =
          "Only A2A 1.0 over JSON-RPC, HTTP+JSON, gRPC and NATS is checked. Nothing was sent to this interface.";
        record(target, INTERFACE, { outcome: "skipped", reason });
      }
    }
    if (opened === 0)
      addShortfall("card", `The card lists no interface of A2A 1.0${bindings ? ` over ${bindings}` : ""}`);
    if (wanted.length > MAX_INTERFACES) addShortfall("card", `Only the first ${MAX_INTERFACES} interfaces are checked`);
    given.signal?.throwIfAborted();
    return reportOf({ agent: secrets.show(card.name), results, shortfalls, leftBehind });
  } finally {
    clearTimeout(timer);
    closing.abort();
    platform.http.close?.();
  }
}

/** Never one of a skill's examples, which ask for real work. */
function partsFor({ defaultInputModes: modes }: AgentCard, message: CheckOptions["message"]): Part[] {
  if (typeof message === "string") return [{ text: message }];
  if (message?.length) return message.map((part) => decode(Part, part));
  const text = "Hello. This is a conformance check, and asks for nothing.";
  const [mediaType] = modes;
  if (mediaType === undefined || accepts(modes, "text/plain")) return [{ text }];
  return accepts(modes, "application/json") ? [{ data: {} }] : [{ raw: btoa(text), mediaType }];
}
