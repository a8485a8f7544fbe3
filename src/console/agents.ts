/** The agents that a console was started for, and with whose credentials each visitor calls them. */

import { createHash, randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import {
  A2AError,
  type AgentSource,
  type CatalogEntry,
  type ConnectOptions,
  NATS_BINDING,
  type TaskInspection,
} from "../index.ts";
import { isObject, parseUrl } from "../protocol/index.ts";
import { hasCredentials, namedUrl, withBroker, withoutUser } from "../toolkit/index.ts";
import type { AgentEntry, CallTarget, Overview } from "./api.ts";

/** An agent that the console shows. */
export interface ConsoleAgent {
  /** What `connect` takes: a host, a URL, a card or a card's file. */
  url: AgentSource;
  /** The address when left out. */
  name?: string;
  /** Credentials and other options for this agent alone. */
  connect?: ConnectOptions;
  /** The `inspect` of the server that serves it. Without it, the console shows only what a caller can see. */
  inspect?: (taskId: string) => Promise<TaskInspection>;
  /** The ids of tasks to show beside those that the agent lists or the console starts. */
  tasks?: readonly string[];
}

/** A hub whose agents the console lists. */
export interface ConsoleHub {
  /** A host or a URL. */
  url: string | URL;
  /** Options for the hub and its agents. The credentials go only to the hub's own origin. */
  connect?: ConnectOptions;
}

const MAX_LISTED = 10_000;

/** With which options and credentials one visitor calls one agent. */
export interface AgentAccess {
  readonly agent: string;
  readonly url: AgentSource;
  readonly options: ConnectOptions;
  /** The visitor, if the calls carry credentials. Nobody else is shown what came of them. */
  readonly owner: string | undefined;
  /** Two accesses with the same key can share a client. */
  readonly key: string;
}

export const mayRead = (visitor: string, owner: string | undefined): boolean => (owner ?? visitor) === visitor;

export const digest = (secret: string): string => createHash("sha256").update(secret).digest("base64url");

/** A visitor is one browser, known by digests of its secrets. Digests are what is compared, so the time that it takes tells nothing of a secret. */
export const visitorOf = (secrets: string): string => secrets.split(" ", 2).map(digest).join(" ");

function carriesCredentials(options: ConnectOptions): boolean {
  // A `fetch` or an interceptor may add some unseen.
  return hasCredentials(options) || Boolean(options.nats || options.fetch || options.interceptors?.length);
}

/** These would send a request to another site on the same address, or break its framing. */
const FRAMING_HEADER = /^(host|content-length|transfer-encoding|connection|upgrade)$/i;

/** Refuses the headers that the page may not set. */
function checkHeaders(headers: Readonly<Record<string, string>> = {}): void {
  const framing = Object.keys(headers).find((name) => FRAMING_HEADER.test(name));
  if (framing) throw new A2AError("INVALID_PARAMS", `The header ${framing} cannot be set`);
}

function httpUrl(text: string, base: URL): URL | undefined {
  const url = parseUrl(text, base);
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

function withoutCredentials(options: ConnectOptions): ConnectOptions {
  const { token, apiKey, basic, oauth, tls, headers, fetch, interceptors, nats, ...rest } = options;
  return { ...rest, tls: tls?.ca ? { ca: tls.ca } : undefined };
}

/** For people to read. A query may hold a key. */
function addressOf({ url }: ConsoleAgent): string {
  const isCard = typeof url === "object" && !(url instanceof URL);
  const [first] = isCard ? [Object(url).supportedInterfaces].flat() : [{ url }];
  return withoutUser(String((isObject(first) && first.url) || "agent")).replace(/[?#].*/s, "");
}

const stemOf = (name: string): string =>
  name
    .toLowerCase()
    .match(/[a-z\d]+/g)
    ?.join("-") ?? "agent";

function entryOf(id: string, agent: ConsoleAgent): AgentEntry {
  return { id, name: agent.name ?? addressOf(agent), url: addressOf(agent), canInspect: agent.inspect !== undefined };
}

/** It holds a digest of the address, so credentials typed for one place never follow an entry to another. */
export function listedId({ identifier, url, data }: CatalogEntry): string {
  const stem = stemOf(identifier.slice(identifier.lastIndexOf(":") + 1).slice(0, 40));
  return `${stem}.${digest(JSON.stringify([identifier, url ?? data])).slice(0, 16)}`;
}

export class Agents {
  /** Unlocks the credentials that the console was started with. There is none without them. */
  readonly key: string | undefined;
  readonly all = new Map<string, ConsoleAgent>();
  readonly #hub: { readonly url: URL; readonly connect: ConnectOptions } | undefined;
  /** What the hub has listed. It may list less without credentials, so the two are kept apart. */
  readonly #listed = new LRUCache<string, ConsoleAgent>({ max: MAX_LISTED });

  constructor(agents: readonly ConsoleAgent[], hub?: ConsoleHub) {
    if (agents.length === 0 && !hub) throw new TypeError("The console needs at least one agent, or a hub");
    this.#hub = hub && { url: namedUrl(hub.url), connect: hub.connect ?? {} };
    for (const agent of agents) {
      const stem = stemOf(agent.name ?? addressOf(agent).replace(/^\w+:\/\//, ""));
      let id = stem;
      for (let count = 2; this.all.has(id); count++) id = `${stem}-${count}`;
      const [url, connect] = withBroker(agent.url, agent.connect ?? {});
      this.all.set(id, { ...agent, url, connect });
    }
    const holdsAny = [...this.all.values(), hub].some((each) => carriesCredentials(each?.connect ?? {}));
    this.key = holdsAny ? randomBytes(24).toString("base64url") : undefined;
  }

  get(id: string, visitor: string): ConsoleAgent {
    const agent = this.#find(id, visitor);
    if (agent) return agent;
    throw new A2AError("INVALID_PARAMS", `The console was not started for an agent ${JSON.stringify(id)}`);
  }

  entry(id: string, visitor: string): AgentEntry | undefined {
    const agent = this.#find(id, visitor);
    return agent && entryOf(id, agent);
  }

  overview(visitor: string): Overview {
    const agents = [...this.all].map(([id, agent]) => entryOf(id, this.#shownTo(visitor, agent)));
    return { agents, hub: this.#hub && addressOf(this.#hub), credentials: this.#credentialsFor(visitor) };
  }

  /** The hub, as this visitor may call it. */
  hub(visitor: string): { url: URL; options: ConnectOptions } {
    if (!this.#hub) throw new A2AError("UNSUPPORTED_OPERATION", "The console was not started for a hub");
    return { url: this.#hub.url, options: this.#heldFor(visitor, this.#hub.connect) };
  }

  /** Lets the visitor call an agent that the hub has just listed, unless its address is not http or https. */
  admit(entry: CatalogEntry, visitor: string): (AgentEntry & { isElsewhere: boolean }) | undefined {
    const hub = this.hub(visitor);
    const url = entry.url === undefined ? entry.data : httpUrl(entry.url, hub.url);
    if (!url) return undefined;
    const isElsewhere = !(url instanceof URL && url.origin === hub.url.origin);
    // The catalog gave such an address and the user did not, so it gets no credentials, and may not be private.
    const connect = isElsewhere ? { ...withoutCredentials(hub.options), untrustedAddress: true } : hub.options;
    const id = listedId(entry);
    const agent = { url, name: entry.displayName, connect };
    this.#listed.set(`${this.#credentialsFor(visitor)} ${id}`, agent);
    return { ...entryOf(id, agent), isElsewhere };
  }

  /** Takes from the page only the fields of a `CallTarget`, never another option of `connect`. */
  access({ agent, binding, version, extensions, credentials }: CallTarget, visitor: string): AgentAccess {
    const { url, connect: started = {} } = this.get(agent, visitor);
    const { token, apiKey, basic, headers } = credentials ?? {};
    const typed = { token, apiKey, basic, headers };
    const isTyped = carriesCredentials(typed);
    checkHeaders(headers);
    const held = this.#heldFor(visitor, started);
    const options: ConnectOptions = {
      ...held,
      ...(isTyped && { ...typed, oauth: undefined }),
      binding: binding === "NATS" ? NATS_BINDING : (binding ?? held.binding),
      version: version ?? held.version,
      extensions: [...(held.extensions ?? []), ...(extensions ?? [])],
    };
    const owner = carriesCredentials(options) ? visitor : undefined;
    const key = JSON.stringify([agent, binding, version, extensions, typed, owner]);
    return { agent, url, options, owner, key };
  }

  #find(id: string, visitor: string): ConsoleAgent | undefined {
    const agent = this.all.get(id);
    return agent ? this.#shownTo(visitor, agent) : this.#listed.get(`${this.#credentialsFor(visitor)} ${id}`);
  }

  /** `inspect` reads any caller's task, so it is locked with the credentials. */
  #shownTo(visitor: string, agent: ConsoleAgent): ConsoleAgent {
    return this.#credentialsFor(visitor) === "locked" ? { ...agent, inspect: undefined } : agent;
  }

  #heldFor(visitor: string, started: ConnectOptions): ConnectOptions {
    return this.#credentialsFor(visitor) === "locked" ? withoutCredentials(started) : started;
  }

  #credentialsFor(visitor: string): Overview["credentials"] {
    if (this.key === undefined) return "none";
    return visitor.endsWith(` ${digest(this.key)}`) ? "held" : "locked";
  }
}
