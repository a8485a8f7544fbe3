import { type ConsoleServer, serveConsole } from "../../console/index.ts";
import { type AgentFlags, agentSource, connectOptions, withCard } from "../agent.ts";
import { Failure, messageOf } from "../failure.ts";
import { savedLogin } from "../logins.ts";
import { printJson } from "../terminal.ts";
import { TextForm } from "../text-form.ts";

/** Serves until a signal comes. The card is read first, so that a wrong address fails here and not in the page. */
export async function openConsole(flags: AgentFlags & { port?: number }): Promise<void> {
  let name = "";
  await withCard(flags, ({ card }) => {
    name = card.name;
  });
  const source = await agentSource(flags);
  // `--insecure` has taken effect, and has warned.
  const options = await connectOptions({ ...flags, insecure: false });
  const login = options.token || options.apiKey || options.basic ? {} : await savedLogin(source, options);
  const connect = { ...options, ...login, binding: flags.transport?.[0], timeout: flags.timeout };
  const stopped = new Promise((stop) => process.once("SIGINT", stop).once("SIGTERM", stop));
  const server: ConsoleServer = await serveConsole({ url: source, name, connect }, flags).catch((cause: unknown) => {
    throw new Failure("USAGE", `The console could not start: ${messageOf(cause)}`, { hint: "Try another --port." });
  });
  if (flags.output === "json") printJson({ url: server.url }, { compact: true });
  else {
    const form = new TextForm();
    form.field("Agent", name);
    form.field("Console", server.url);
  }
  await stopped;
  await server.close();
}
