import { readCatalog } from "../../client/registry/node-unchecked.ts";
import { type ConsoleAgent, type ConsoleHub, serveConsole } from "../../console/index.ts";
import { agentFailure } from "../calling/agent-failure.ts";
import { agentSource, withCard } from "../calling/attempt.ts";
import { type AgentFlags, connectOptions } from "../calling/connection.ts";
import { savedLogin } from "../calling/logins.ts";
import { Failure, messageOf } from "../failure.ts";
import { printJson } from "../output/terminal.ts";
import { TextForm } from "../output/text-form.ts";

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
  await readCatalog(url, connect).catch((cause: unknown) => {
    if (Object(cause).code === "METHOD_NOT_FOUND")
      throw new Failure("USAGE", messageOf(cause), { hint: "It has no catalog. For one agent, use -a." });
    throw agentFailure(cause, connect);
  });
  return { url, connect };
}

/** Serves until a signal comes. The card or catalog is read first, so that a wrong address fails here and not in the page. */
export async function openConsole(flags: AgentFlags & { port?: number; hub?: string }): Promise<void> {
  const hub = flags.hub === undefined ? undefined : await hubOf(flags.hub, flags);
  const agent = hub ? undefined : await agentOf(flags);
  const stopped = new Promise((stop) => process.once("SIGINT", stop).once("SIGTERM", stop));
  const server = await serveConsole(agent ?? [], { port: flags.port, hub }).catch((cause: unknown) => {
    throw new Failure("USAGE", `The console could not start: ${messageOf(cause)}`, { hint: "Try another --port." });
  });
  if (flags.output === "json") printJson({ url: server.url }, { compact: true });
  else {
    const form = new TextForm();
    form.field("Agent", agent?.name);
    form.field("Hub", flags.hub);
    form.field("Console", server.url);
  }
  await stopped;
  await server.close();
}
