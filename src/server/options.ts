import { slugOf } from "../agent/card.ts";
import { AGENT_OPTIONS, type Agent, defineAgent } from "../agent/define.ts";
import { idOf } from "../agent/profile.ts";
import { DEFAULT_LIMITS, type Limits } from "../engine/settings.ts";
import { type Duration, toMilliseconds } from "../protocol/duration.ts";
import { type Binding, checkVersions, VERSIONS, type Version } from "../protocol/operations.ts";
import { checkOptions, hintFor, type KnownOptions } from "../protocol/options.ts";
import type { OutboundOptions } from "../security/outbound.ts";
import type { Key } from "../security/signatures/keys.ts";
import type { Logger } from "../system/logger.ts";
import type { ExposureOptions } from "./exposure.ts";
import { AUDIT_LEVELS, type AuditLevel } from "./guards/audit.ts";
import { checkPublicUrl } from "./http/addresses.ts";
import { checkOrigin } from "./http/browsers.ts";

/** The limits of a host that holds its own connections. */
export interface ConnectionLimits {
  /** Open connections. Further ones are closed at once. */
  connections: number;
  /** gRPC calls at once on one connection. Further ones wait with their client. */
  grpcStreams: number;
  /** What all requests that are still arriving may hold together. Further ones get a retryable error. */
  bufferedBytes: number;
}

/** The options of any host. */
export interface HostOptions {
  /** The public address, when a proxy stands in front. It may have a path. */
  url?: string;
  /** The bindings to offer, the favourite first. All three by default. */
  bindings?: readonly Binding[];
  /** The versions of A2A to answer. `["1.0", "0.3"]` by default; `["1.0"]` refuses older clients. */
  versions?: readonly Version[];
  /** Also serves the agents under `/acp`, to clients of IBM's Agent Communication Protocol. */
  acp?: boolean;
  /** How long after a process dies its tasks are taken over. `"10s"` by default. */
  lease?: Duration;
  /** How long finished tasks are kept, such as `"30d"`. For ever by default. Under an hour, it needs a unit. */
  retention?: Duration;
  /** How long `close` lets running tasks go on. `"10s"` by default. */
  drain?: Duration;
  /** How long a caller may stall in sending a request or in reading an answer. `"30s"` by default. */
  patience?: Duration;
  limits?: Partial<Limits & ConnectionLimits>;
  /** The origins whose web pages may call, such as `https://app.example.com`. None by default. */
  cors?: readonly string[];
  /** Private keys, each of which signs every card. A signed card names `url`, whatever host a caller asked for. */
  cardKeys?: readonly Key[];
  /** For one person's own machine: without `auth`, every caller may list every task. */
  singleUser?: boolean;
  /** Which calls are logged: `"refusals"` by default, `"all"` or `"none"`. */
  audit?: AuditLevel;
  /** The header to which your proxy appends the caller's address, such as `X-Forwarded-For`. */
  addressHeader?: string;
  /** JSON lines on standard error by default. */
  logger?: Logger;
}

export interface Config {
  readonly agents: readonly Agent[];
  readonly url: string | undefined;
  readonly bindings: readonly Binding[];
  readonly versions: readonly Version[];
  readonly acp: boolean;
  readonly lease: number;
  readonly retention: number | undefined;
  readonly drain: number;
  readonly patience: number;
  readonly limits: Limits & ConnectionLimits;
  readonly cors: readonly string[];
  readonly cardKeys: readonly Key[] | undefined;
  readonly singleUser: boolean;
  readonly audit: AuditLevel;
  readonly addressHeader: string | undefined;
}

const BINDINGS: readonly Binding[] = ["JSONRPC", "HTTP+JSON", "GRPC"];
const LIMITS = { ...DEFAULT_LIMITS, connections: 25_000, grpcStreams: 1000, bufferedBytes: 256 * 2 ** 20 };
const LIMIT_OPTIONS = Object.fromEntries(Object.keys(LIMITS).map((name) => [name, true] as const));
const MAY_BE_ZERO: readonly string[] = [
  "queued",
  "crashes",
  "delegations",
  "suspendedBytes",
] satisfies (keyof Limits)[];

/** What every host takes. Each adds its own. */
export const HOST_OPTIONS: KnownOptions<HostOptions & ExposureOptions & OutboundOptions> = {
  url: true,
  bindings: "list",
  versions: true,
  acp: "boolean",
  lease: true,
  retention: true,
  drain: true,
  patience: true,
  limits: true,
  cors: "list",
  cardKeys: true,
  singleUser: "boolean",
  audit: true,
  addressHeader: true,
  logger: true,
  allowAnonymous: "boolean",
  hostnames: "list",
  allowHosts: "list",
  resolve: "function",
};

export const HOST_HINTS = {
  ...hintFor(Object.keys(LIMITS), "It belongs in limits."),
  ...hintFor(["database", "databaseUrl", "db", "storage", "taskStore"], "Use store."),
};

/** For a host of agents, which is easily given what each of them declares. */
export const AGENT_HINTS = { ...HOST_HINTS, ...hintFor(Object.keys(AGENT_OPTIONS), "It belongs in defineAgent.") };

/** Checks everything before anything is opened, and fills in the defaults. */
export function configure(given: Agent | readonly Agent[], options: HostOptions): Config {
  return { ...configureHost(options), agents: checkAgents([given].flat(), options) };
}

/** The same, for a host with no agents of its own. */
export function configureHost(options: HostOptions): Config {
  const { versions = VERSIONS, bindings = BINDINGS, retention, audit = "refusals" } = options;
  if (!AUDIT_LEVELS.includes(audit)) throw new TypeError(`audit must be one of ${AUDIT_LEVELS.join(", ")}`);
  const lease = toMilliseconds(options.lease ?? "10s", "lease");
  if (lease < 100) throw new RangeError("lease must be at least 100ms");
  const patience = Math.ceil(toMilliseconds(options.patience ?? "30s", "patience"));
  if (patience < 100 || patience > 86_400_000) throw new RangeError("patience must be from 100ms to 24h");
  if (bindings.length === 0 || bindings.some((binding) => !BINDINGS.includes(binding))) {
    throw new TypeError(`bindings must be some of ${BINDINGS.join(", ")}`);
  }
  checkVersions(versions);
  return {
    versions,
    agents: [],
    url: options.url === undefined ? undefined : checkPublicUrl(options.url),
    bindings,
    acp: options.acp === true,
    lease,
    retention: retention === undefined ? undefined : checkRetention(retention),
    drain: toMilliseconds(options.drain ?? "10s", "drain"),
    patience,
    cors: (options.cors ?? []).map(checkOrigin),
    limits: checkLimits(options.limits ?? {}),
    cardKeys: options.cardKeys,
    singleUser: options.singleUser === true,
    audit,
    addressHeader: options.addressHeader?.toLowerCase(),
  };
}

/** What is deleted cannot be brought back, and a number of days, hours or seconds is far less than an hour's milliseconds. */
function checkRetention(retention: Duration): number {
  const length = toMilliseconds(retention, "retention");
  if (typeof retention === "string" || length >= 3_600_000) return length;
  throw new RangeError(
    `retention: ${retention} would delete finished tasks after ${retention} milliseconds. Give it a unit, such as "30d".`,
  );
}

function checkAgents(agents: Agent[], { acp }: HostOptions): Agent[] {
  if (agents.length === 0) throw new TypeError("There is no agent to serve");
  const slugs = agents.map((agent) => slugOf(idOf(defineAgent(agent))));
  const repeated = slugs.find((slug, index) => slugs.indexOf(slug) < index);
  if (repeated)
    throw new TypeError(`Two agents would be served as "${repeated}". Give one of them another name or id.`);
  if (acp && slugs.length > 1 && slugs.includes("acp"))
    throw new TypeError("An agent would be served at /acp, where ACP is. Give it another name or id.");
  return agents;
}

function checkLimits(given: Partial<Config["limits"]>): Config["limits"] {
  checkOptions("limits", given, LIMIT_OPTIONS);
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  for (const [name, value] of entries) {
    if (typeof value !== "number" || !(value >= (MAY_BE_ZERO.includes(name) ? 0 : 1)))
      throw new RangeError(`limits.${name} cannot be ${value}`);
  }
  const limits = { ...LIMITS, ...Object.fromEntries(entries) };
  const least = 2 * limits.messageBytes;
  if (given.bufferedBytes !== undefined && given.bufferedBytes < least)
    throw new RangeError(`limits.bufferedBytes must be at least twice limits.messageBytes, so ${least}`);
  const logBytes = given.logBytes ?? Math.max(limits.logBytes, 4 * limits.outputBytes);
  return { ...limits, logBytes, bufferedBytes: Math.max(limits.bufferedBytes, least) };
}
