import { serveMcp } from "../../bridges/mcp/index.ts";
import { type Client, connect } from "../../index.ts";
import { headersFrom } from "../agent.ts";
import { agentFailure } from "../agent-failure.ts";
import { Failure, hide, messageOf } from "../failure.ts";
import { note, oneLine } from "../terminal.ts";

interface McpFlags {
  agentCard: string[];
  bearer?: string;
  apiKey?: string;
  svcParam?: string[];
  allowHost?: string[];
  port?: number;
  host?: string;
  accessToken?: string;
}

function clientsOf({ agentCard, bearer, apiKey, svcParam, allowHost }: McpFlags): Promise<Client[]> {
  const hasCredentials = Boolean(bearer || apiKey || svcParam);
  if (hasCredentials && agentCard.length > 1) {
    const hint = "Run one holdfast mcp for each agent that needs credentials.";
    throw new Failure("USAGE", "With several agents, each would be sent the others' credentials", { hint });
  }
  hide(bearer);
  hide(apiKey);
  const options = { token: bearer, apiKey, headers: headersFrom("--svc-param", svcParam ?? []), allowHosts: allowHost };
  return Promise.all(agentCard.map((agent) => connect(agent, options))).catch((cause: unknown) => {
    throw agentFailure(cause, { client: undefined, hasCredentials });
  });
}

/** Serves until the host leaves or a signal comes. Standard output is the protocol's, so all else is a note. */
export async function serveAgentsAsTools(flags: McpFlags): Promise<void> {
  const { port, host, accessToken } = flags;
  if (port === undefined && host !== undefined) throw new Failure("USAGE", "--host needs --port");
  const served = await serveMcp(await clientsOf(flags), {
    http: port === undefined ? undefined : { port, host, accessToken },
    onSkipped: ({ id }, why) => note(oneLine(`Warning: The skill ${id} has no tool: ${messageOf(why)}`)),
  }).catch((cause: unknown) => {
    throw cause instanceof TypeError ? new Failure("USAGE", cause.message) : cause;
  });
  for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, served.close);
  note(`Tools: ${served.tools.join(", ")}`);
  if (served.url) note(`Listening: ${served.url}`);
  await served.closed;
}
