import { once } from "node:events";
import { createServer } from "node:http";
import type { OAuthOptions, Tokens } from "../../client/node.ts";
import { agentError } from "../calling/agent-errors.ts";
import type { AgentFlags } from "../calling/connection.ts";
import { addressOf, changeLogins, hidden, type Login, loginFile, readLogins } from "../calling/logins.ts";
import { agentSource, withAgent } from "../calling/with-agent.ts";
import { CliError } from "../errors.ts";
import { listen } from "../listen.ts";
import { FieldPrinter } from "../output/field-printer.ts";
import { printJson } from "../output/json.ts";
import { note, oneLine } from "../output/terminal.ts";
import { hide } from "../secrets.ts";

interface LoginFlags extends AgentFlags {
  clientId: string;
  clientSecret?: string;
  issuer?: string;
  tokenUrl?: string;
  scope?: string[];
  resource?: string | false;
  device?: boolean;
  browser?: boolean;
  port: number;
}

type Flags = Pick<AgentFlags, "output"> & { agentCard?: string };

export async function login(flags: LoginFlags): Promise<void> {
  const { clientId, clientSecret, issuer, tokenUrl, scope: scopes, resource } = flags;
  hide(clientSecret);
  const oauth = { clientId, clientSecret, issuer, tokenUrl, scopes, resource };
  const tokens: Record<string, Tokens> = {};
  const store = {
    get: () => undefined,
    set: (key: string, given: Tokens) => Object.assign(tokens, { [key]: hidden(given) }),
    delete() {},
  };
  const flow = await flowOf(flags);
  // Any other credential could meet the card, and so take the place of the sign-in.
  const alone = { ...flags, bearer: undefined, apiKey: undefined, basic: undefined };
  await withAgent(
    alone,
    async (client) => {
      if (Object.keys(tokens).length === 0)
        throw new CliError(
          "USAGE",
          `The card of ${JSON.stringify(client.card.name)} asks for no OAuth or OpenID Connect sign-in`,
        );
      const address = await addressOf(client.url);
      const saved = { oauth, allowHosts: flags.allowHost, tokens };
      await changeLogins((logins) => Object.assign(logins, { [address]: saved }));
      show([[address, saved]], flags);
    },
    { ...oauth, ...flow, store },
  );
}

/** With a secret and neither flag, the client signs in as itself. */
async function flowOf({ browser, device, clientSecret, port }: LoginFlags): Promise<Partial<OAuthOptions>> {
  if (browser) return byBrowser(port);
  return device || !clientSecret ? BY_DEVICE : {};
}

const BY_DEVICE: Partial<OAuthOptions> = {
  onDeviceCode({ userCode, verificationUri, verificationUriComplete }) {
    note(`Open ${verificationUriComplete ?? verificationUri} and confirm the code ${oneLine(userCode)}`);
  },
};

/** The provider sends the browser back to a port on loopback (RFC 8252 §7.3). */
async function byBrowser(port: number): Promise<Partial<OAuthOptions>> {
  const server = createServer();
  const redirectUri = `${await listen(server, "127.0.0.1", port)}/callback`;
  return {
    redirectUri,
    async authorize(url, signal) {
      server.on("request", ({ url: path = "" }, response) => {
        const isOurs = new URLSearchParams(path.split("?")[1]).get("state") === url.searchParams.get("state");
        response.writeHead(isOurs ? 200 : 404, { "content-type": "text/plain" });
        if (isOurs) response.end("You can go back to the terminal.", () => server.emit("returned", path));
        else response.end();
      });
      note(`Open ${url.href} and sign in`);
      const [path] = await once(server, "returned", { signal });
      return String(path);
    },
  };
}

async function chosen({ agentCard, output }: Flags): Promise<string | undefined> {
  try {
    return agentCard === undefined ? undefined : await addressOf(await agentSource({ agentCard, output }));
  } catch (cause) {
    throw agentError(cause);
  }
}

export async function status(flags: Flags): Promise<void> {
  const address = await chosen(flags);
  const logins = Object.entries(readLogins()).filter(([agent]) => agent === (address ?? agent));
  if (address && logins.length === 0)
    throw new CliError("CREDENTIALS_MISSING", `You are not signed in to ${address}`, {
      hint: "Run holdfast auth login.",
    });
  show(logins, flags);
}

export async function logout(flags: Flags & { all?: boolean }): Promise<void> {
  const address = flags.all ? undefined : await chosen(flags);
  if (!flags.all && !address) throw new CliError("USAGE", "Name the agent with -a, or give --all");
  let signedOut: string[] = [];
  await changeLogins((logins) => {
    signedOut = Object.keys(logins).filter((agent) => agent === (address ?? agent));
    for (const agent of signedOut) delete logins[agent];
  });
  if (flags.output === "json") printJson({ signedOut });
  else new FieldPrinter().field("Signed out", signedOut.join(", ") || "none");
}

function stateOf({ oauth, tokens }: Login): "valid" | "renewable" | "expired" {
  const [first] = Object.values(tokens);
  if (first && Date.now() < (first.renewAt ?? Number.POSITIVE_INFINITY)) return "valid";
  return (first?.refreshToken ?? oauth.clientSecret) ? "renewable" : "expired";
}

function show(entries: [string, Login][], { output }: Flags): void {
  const logins = entries.map(([agent, login]) => {
    const { clientId, issuer } = login.oauth;
    return { agent, clientId, issuer, state: stateOf(login) };
  });
  if (output === "json") return printJson({ file: loginFile(), logins });
  const out = new FieldPrinter();
  for (const { agent, clientId, issuer, state } of logins) {
    out.field("Agent", agent);
    out.field("Client", clientId);
    out.field("Issuer", issuer);
    out.field("Token", state);
  }
  out.field(logins.length > 0 ? "Saved in" : "Logins", logins.length > 0 ? loginFile() : "none");
}
