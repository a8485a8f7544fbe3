/** The agents that a console was started for, and with whose credentials each visitor calls them. */
import { createHash, randomBytes } from "node:crypto";
import { holdsCredentials, withHeaders } from "../client/headers.ts";
import { A2AError, type AgentSource, type ConnectOptions, type Insides } from "../index.ts";
import { isObject } from "../protocol/decode.ts";
import type { Overview, Target } from "./api.ts";

export interface ConsoleAgent {
  /** What `connect` takes: a host, a URL, a card or a card's file. */
  url: AgentSource;
  /** The address when left out. */
  name?: string;
  /** Credentials and other options for this agent alone. */
  connect?: ConnectOptions;
  /** The `inspect` of the server that serves it. Without it, the console shows only what a caller can see. */
  inspect?: (taskId: string) => Promise<Insides>;
  /** The ids of tasks to show beside those that the agent lists or the console starts. */
  tasks?: readonly string[];
}

/** One visitor's way to one agent. */
export interface Access {
  readonly agent: string;
  readonly url: AgentSource;
  readonly options: ConnectOptions;
  /** The visitor, if the calls carry credentials. Nobody else is shown what came of them. */
  readonly owner: string | undefined;
  /** Equal for equal accesses. */
  readonly key: string;
}

export const mayRead = (visitor: string, owner: string | undefined): boolean => (owner ?? visitor) === visitor;

export const digest = (secret: string): string => createHash("sha256").update(secret).digest("base64url");

/** Digests are what is compared, so the time that it takes tells nothing of a secret. */
export const visitorOf = (secrets: string): string => secrets.split(" ", 2).map(digest).join(" ");

function carriesCredentials({
  token,
  apiKey,
  basic,
  oauth,
  tls,
  headers,
  fetch,
  interceptors,
}: ConnectOptions): boolean {
  // A `fetch` or an interceptor may add some unseen.
  const given = token || apiKey || basic || oauth || tls?.cert || fetch || interceptors?.length;
  return Boolean(given) || holdsCredentials(withHeaders({ headers }));
}

function withoutCredentials(options: ConnectOptions): ConnectOptions {
  const { token, apiKey, basic, oauth, tls, headers, fetch, interceptors, ...rest } = options;
  return { ...rest, tls: tls?.ca ? { ca: tls.ca } : undefined };
}

/** For people to read. A query may hold a key. */
function addressOf({ url }: ConsoleAgent): string {
  const isCard = typeof url === "object" && !(url instanceof URL);
  const [first] = isCard ? [Object(url).supportedInterfaces].flat() : [{ url }];
  return String((isObject(first) && first.url) || "agent").replace(/[?#].*/s, "");
}

export class Agents {
  /** Unlocks the credentials that the console was started with. There is none without them. */
  readonly key: string | undefined;
  readonly all = new Map<string, ConsoleAgent>();

  constructor(agents: readonly ConsoleAgent[]) {
    if (agents.length === 0) throw new TypeError("The console needs at least one agent");
    for (const agent of agents) {
      const words = (agent.name ?? addressOf(agent).replace(/^\w+:\/\//, "")).toLowerCase().match(/[a-z\d]+/g);
      const stem = words?.join("-") ?? "agent";
      let id = stem;
      for (let count = 2; this.all.has(id); count++) id = `${stem}-${count}`;
      this.all.set(id, agent);
    }
    const holdsAny = agents.some(({ connect = {} }) => carriesCredentials(connect));
    this.key = holdsAny ? randomBytes(24).toString("base64url") : undefined;
  }

  get(id: string): ConsoleAgent {
    const agent = this.all.get(id);
    if (agent) return agent;
    throw new A2AError("INVALID_PARAMS", `The console was not started for an agent ${JSON.stringify(id)}`);
  }

  overview(visitor: string): Overview {
    const agents = [...this.all].map(([id, agent]) => ({
      id,
      name: agent.name ?? addressOf(agent),
      url: addressOf(agent),
      hasInsides: agent.inspect !== undefined,
    }));
    return { agents, credentials: this.#credentialsFor(visitor) };
  }

  /** Takes from the page only the fields of a `Target`, never another option of `connect`. */
  access({ agent, binding, version, extensions, credentials }: Target, visitor: string): Access {
    const { url, connect: started = {} } = this.get(agent);
    const { token, apiKey, basic, headers } = credentials ?? {};
    const typed = { token, apiKey, basic, headers };
    const isTyped = carriesCredentials(typed);
    const isLocked = this.#credentialsFor(visitor) === "locked";
    const held = isLocked ? withoutCredentials(started) : started;
    const options: ConnectOptions = {
      ...held,
      ...(isTyped && { ...typed, oauth: undefined }),
      binding: binding ?? held.binding,
      version: version ?? held.version,
      extensions: [...(held.extensions ?? []), ...(extensions ?? [])],
    };
    const owner = carriesCredentials(options) ? visitor : undefined;
    return { agent, url, options, owner, key: JSON.stringify([agent, binding, version, extensions, typed, owner]) };
  }

  #credentialsFor(visitor: string): Overview["credentials"] {
    if (this.key === undefined) return "none";
    return visitor.endsWith(` ${digest(this.key)}`) ? "held" : "locked";
  }
}
