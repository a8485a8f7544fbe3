import { serveMcp } from "../../bridges/mcp/index.ts";
import type { Client } from "../../index.ts";
import { hasCredentials } from "../../toolkit/index.ts";
import { agentError } from "../calling/agent-errors.ts";
import { type AgentFlags, connectOptions } from "../calling/connection.ts";
import { savedLogin } from "../calling/logins.ts";
import { agentSource, connectPreferring } from "../calling/with-agent.ts";
import { CliError, messageOf, throwUsageError } from "../errors.ts";
import { ignoreClosedOutput, note, oneLine } from "../output/terminal.ts";

interface McpFlags extends Omit<AgentFlags, "agentCard" | "output"> {
  agentCard: string[];
  port?: number;
  host?: string;
  accessToken?: string;
}

/** Each agent has its own saved login. A client certificate can be shared, since no agent can reuse it. */
async function clientsOf({ agentCard: agents, ...flags }: McpFlags): Promise<Client[]> {
  const shared = await connectOptions(flags);
  if (agents.length > 1 && hasCredentials({ ...shared, tls: undefined })) {
    const hint = "Sign in to each with holdfast auth login, or run one holdfast mcp for each.";
    throw new CliError("USAGE", "With several agents, each would be sent the others' credentials", { hint });
  }
  async function open(agentCard: string): Promise<Client> {
    const options = { ...shared };
    try {
      const source = await agentSource({ ...flags, agentCard, output: "text" });
      Object.assign(options, await savedLogin(source, options));
      return await connectPreferring(source, flags, options);
    } catch (cause) {
      throw agentError(cause, options);
    }
  }
  return Promise.all(agents.map(open));
}

/** Serves until the host leaves or a signal comes. Standard output is the protocol's, so all else is a note. */
export async function serveAgentsAsTools(flags: McpFlags): Promise<void> {
  const { port, host, accessToken } = flags;
  if (port === undefined && host !== undefined) throw new CliError("USAGE", "--host needs --port");
  ignoreClosedOutput();
  const served = await serveMcp(await clientsOf(flags), {
    http: port === undefined ? undefined : { port, host, accessToken },
    onSkipped: ({ id }, why) => note(oneLine(`Warning: The skill ${id} has no tool: ${messageOf(why)}`)),
  }).catch(throwUsageError);
  for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, served.close);
  note(`Tools: ${served.tools.join(", ")}`);
  if (served.url) note(`Listening: ${served.url}`);
  await served.closed;
}
