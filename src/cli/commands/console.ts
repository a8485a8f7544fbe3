import { readCatalog } from "../../client/node.ts";
import { type ConsoleAgent, type ConsoleHub, serveConsole } from "../../console/index.ts";
import { agentError } from "../calling/agent-errors.ts";
import { type AgentFlags, connectOptions, registryOptions } from "../calling/connection.ts";
import { savedLogin } from "../calling/logins.ts";
import { agentSource, withCard } from "../calling/with-agent.ts";
import { CliError, messageOf } from "../errors.ts";
import { FieldPrinter } from "../output/field-printer.ts";
import { printJson } from "../output/json.ts";

async function agentOf(flags: AgentFlags): Promise<ConsoleAgent> {
  let name = "";
  await withCard(flags, ({ card }) => {
    name = card.name;
  });
  const url = await agentSource(flags);
  // `--insecure` has taken effect, and has warned.
  const options = await connectOptions({ ...flags, insecure: false });
  const login = await savedLogin(url, options);
  return { url, name, connect: { ...options, ...login, binding: flags.transport?.[0], timeout: flags.timeout } };
}

async function hubOf(url: string, flags: AgentFlags): Promise<ConsoleHub> {
  const connect = { ...(await connectOptions(flags)), binding: flags.transport?.[0], timeout: flags.timeout };
  await readCatalog(url, registryOptions(connect)).catch((cause: unknown) => {
    if (Object(cause).code === "METHOD_NOT_FOUND")
      throw new CliError("USAGE", messageOf(cause), { hint: "It has no catalog. For one agent, use -a." });
    throw agentError(cause, connect);
  });
  return { url, connect };
}

/** Serves until a signal comes. The card or catalog is read first, so that a wrong address fails here and not in the page. */
export async function openConsole(flags: AgentFlags & { port?: number; hub?: string }): Promise<void> {
  const hub = flags.hub === undefined ? undefined : await hubOf(flags.hub, flags);
  const agent = hub ? undefined : await agentOf(flags);
  const stopped = new Promise((stop) => process.once("SIGINT", stop).once("SIGTERM", stop));
  const server = await serveConsole(agent ?? [], { port: flags.port, hub }).catch((cause: unknown) => {
    throw new CliError("USAGE", `The console could not start: ${messageOf(cause)}`, { hint: "Try another --port." });
  });
  if (flags.output === "json") printJson({ url: server.url }, { compact: true });
  else {
    const out = new FieldPrinter();
    out.field("Agent", agent?.name);
    out.field("Hub", flags.hub);
    out.field("Console", server.url);
  }
  await stopped;
  await server.close();
}
