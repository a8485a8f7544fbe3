/** What `auth login` saves: one file that only its owner can read, changed under a lock. */
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  type AgentSource,
  type ConnectOptions,
  type OAuthOptions,
  readCard,
  type TokenStore,
  type Tokens,
} from "../../client/node.ts";
import { isObject } from "../../protocol/index.ts";
import { keepOutOfGit, namedUrl, namesFile, withoutUser } from "../../toolkit/index.ts";
import { CliError } from "../errors.ts";
import { hide } from "../secrets.ts";
import { configFolder } from "../settings/env-files.ts";

export interface Login {
  readonly oauth: Pick<OAuthOptions, "clientId" | "clientSecret" | "issuer" | "tokenUrl" | "scopes" | "resource">;
  readonly allowHosts?: readonly string[];
  readonly tokens: Record<string, Tokens>;
}

/** By the agent's address. */
type Logins = Record<string, Login>;

/** A renewal that fails tells the store nothing, so its lock ends by itself. */
const LONGEST_RENEWAL = 30_000;

export function loginFile(): string {
  return join(configFolder(), "holdfast-logins.json");
}

export async function addressOf(source: AgentSource): Promise<string> {
  const isNamed = source instanceof URL || (typeof source === "string" && !namesFile(source));
  const url = isNamed ? namedUrl(withoutUser(String(source))) : (await readCard(source)).url;
  return url.origin + url.pathname;
}

export function readLogins(): Logins {
  if (!existsSync(loginFile())) return {};
  const text = new TextDecoder().decode(readFileSync(loginFile()));
  try {
    const logins: Logins = JSON.parse(text);
    if (Object.values(logins).every((login) => isObject(login.oauth) && isObject(login.tokens))) return logins;
  } catch {
    // The parser's message would quote the tokens.
  }
  throw new CliError("INTERNAL", `${loginFile()} is damaged`, {
    hint: "Delete it, and run holdfast auth login again.",
  });
}

async function lock(): Promise<() => Promise<void>> {
  mkdirSync(configFolder(), { recursive: true, mode: 0o700 });
  const { default: lockfile } = await import("proper-lockfile");
  const retries = { retries: 450, factor: 1, minTimeout: 100 };
  // A lock is lost only by a process that was suspended. Every write is whole, so it may as well go on.
  const release = await lockfile.lock(loginFile(), { realpath: false, retries, onCompromised() {} });
  const timer = setTimeout(unlock, LONGEST_RENEWAL).unref();
  function unlock(): Promise<void> {
    clearTimeout(timer);
    return release().catch(() => {});
  }
  return unlock;
}

/** @param held Ends a lock that the caller already has. */
export async function changeLogins(change: (logins: Logins) => void, held?: () => Promise<void>): Promise<void> {
  const unlock = held ?? (await lock());
  try {
    const logins = readLogins();
    change(logins);
    // Many people keep their configuration folder in a repository.
    keepOutOfGit(loginFile(), ["", ".new"]);
    const draft = `${loginFile()}.new`;
    rmSync(draft, { force: true });
    writeFileSync(draft, `${JSON.stringify(logins, null, 2)}\n`, { mode: 0o600, flag: "wx", flush: true });
    renameSync(draft, loginFile());
  } finally {
    await unlock();
  }
}

export function hidden(tokens: Tokens | undefined): Tokens | undefined {
  hide(tokens?.accessToken);
  hide(tokens?.refreshToken);
  return tokens;
}

/** A provider takes a refresh token once. So whoever is about to renew holds the lock from `get` until `set`. */
function storeOf(address: string): TokenStore {
  let given: string | undefined;
  let held: (() => Promise<void>) | undefined;
  const read = (key: string): Tokens | undefined => hidden(readLogins()[address]?.tokens[key]);
  // The client asks again only when the token that it has is of no more use. One that is missing is being replaced.
  const isSpent = (tokens: Tokens | undefined): boolean =>
    !tokens || tokens.accessToken === given || Date.now() >= (tokens.renewAt ?? Number.POSITIVE_INFINITY);

  async function write(key: string, tokens?: Tokens): Promise<void> {
    // A deletion is followed by a new sign-in, which still needs the lock.
    const unlock = held && !tokens ? async (): Promise<void> => {} : held;
    if (tokens) held = undefined;
    given = hidden(tokens)?.accessToken;
    await changeLogins((logins) => {
      // After a logout in the meantime, nothing is saved.
      const saved = logins[address]?.tokens ?? {};
      if (tokens) saved[key] = tokens;
      else delete saved[key];
    }, unlock);
  }
  return {
    async get(key) {
      await held?.();
      held = isSpent(read(key)) ? await lock() : undefined;
      const tokens = read(key);
      if (!isSpent(tokens)) {
        await held?.();
        held = undefined;
      }
      given = tokens?.accessToken;
      return tokens;
    },
    set: write,
    delete: (key) => write(key),
  };
}

/** What to lay over `options` if the user has signed in to this very agent, and gives no other credential. */
export async function savedLogin(source: AgentSource, options: ConnectOptions): Promise<ConnectOptions> {
  if (options.token || options.apiKey || options.basic || !existsSync(loginFile())) return {};
  const address = await addressOf(source);
  const login = readLogins()[address];
  if (!login) return {};
  hide(login.oauth.clientSecret);
  return {
    oauth: { ...login.oauth, store: storeOf(address) },
    allowHosts: [...(options.allowHosts ?? []), ...(login.allowHosts ?? [])],
  };
}
