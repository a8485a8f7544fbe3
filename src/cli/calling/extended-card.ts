import { A2AError, type AgentCard, type Client, type SecurityScheme } from "../../client/node.ts";
import { CliError } from "../errors.ts";
import type { AgentFlags } from "./connection.ts";
import type { CallSettings } from "./with-agent.ts";

function takesBearer(scheme: SecurityScheme): boolean {
  const { httpAuthSecurityScheme: http, oauth2SecurityScheme, openIdConnectSecurityScheme } = scheme;
  return Boolean(http?.scheme.toLowerCase() === "bearer" || oauth2SecurityScheme || openIdConnectSecurityScheme);
}

/** Gets the extended card, and only by a scheme that the public one declares (§12.4). */
export async function extendedCard(client: Client, { bearer }: AgentFlags, call: CallSettings): Promise<AgentCard> {
  const schemes = Object.values(client.card.securitySchemes ?? {});
  if (!client.card.capabilities.extendedAgentCard)
    throw new A2AError("UNSUPPORTED_OPERATION", "The agent's card offers no extended card");
  if (schemes.length === 0)
    throw new CliError("CARD_INVALID", "The card offers an extended card, but no security scheme to get it with");
  if (bearer && !schemes.some(takesBearer)) {
    const hint = "Leave out --bearer, and give a credential that holdfast card get lists.";
    throw new CliError("USAGE", "The card declares no scheme that takes a bearer token", { hint });
  }
  return client.getExtendedAgentCard({}, call);
}
