import type { AgentCard, SecurityScheme } from "../../client/index.ts";
import { decode } from "../../protocol/decode.ts";
import { AgentCard as CardShape } from "../../protocol/schema-card.ts";
import { type AgentFlags, withAgent } from "../agent.ts";
import { Failure, messageOf } from "../failure.ts";
import { printJson } from "../terminal.ts";
import { TextForm } from "../text-form.ts";

interface CardFlags extends AgentFlags {
  extended?: boolean;
  validate?: boolean;
}

export function getCard(flags: CardFlags): Promise<void> {
  return withAgent(flags, async (client, call) => {
    const card = flags.extended ? await client.getExtendedAgentCard({}, call) : client.card;
    if (flags.validate) validate(card);
    if (flags.output === "json") printJson(card, { compact: flags.stream });
    else showCard(card, flags);
  });
}

function validate(card: AgentCard): void {
  try {
    decode(CardShape, card);
  } catch (cause) {
    throw new Failure("CARD_INVALID", `The card is not valid: ${messageOf(cause)}`, { cause });
  }
}

function showCard(card: AgentCard, { verbose }: CardFlags): void {
  const form = new TextForm();
  const { streaming, pushNotifications, extendedAgentCard, extensions = [] } = card.capabilities;
  form.field("Name", card.name);
  form.field("Description", card.description);
  form.field("Version", card.version);
  form.field("Provider", card.provider && `${card.provider.organization} (${card.provider.url})`);
  form.field("Documentation", card.documentationUrl);
  for (const { protocolBinding, protocolVersion, url, tenant } of card.supportedInterfaces) {
    form.field("Interface", `${protocolBinding} ${protocolVersion} ${url}${tenant ? ` (tenant ${tenant})` : ""}`);
  }
  form.field("Streaming", streaming ? "yes" : "no");
  form.field("Push notifications", pushNotifications ? "yes" : "no");
  form.field("Extended card", extendedAgentCard ? "yes" : "no");
  for (const { uri, required } of extensions) form.field("Extension", `${uri}${required ? " (required)" : ""}`);
  const schemes = Object.entries(card.securitySchemes ?? {});
  for (const [name, scheme] of schemes) form.field("Security", `${name} (${kindOf(scheme)})`);
  if (schemes.length === 0) form.field("Security", "none");
  form.field("Signature", card.signatures?.length ? "not verified" : "absent");
  form.field("Input modes", card.defaultInputModes.join(", "));
  form.field("Output modes", card.defaultOutputModes.join(", "));
  for (const { id, description, examples = [] } of card.skills) {
    form.field("Skill", `${id}: ${description}`);
    if (verbose) for (const example of examples) form.field("Example", example);
  }
}

function kindOf(scheme: SecurityScheme): string {
  const { apiKeySecurityScheme: key, httpAuthSecurityScheme: http } = scheme;
  if (key) return `API key in ${key.location} ${key.name}`;
  if (http) return `HTTP ${http.scheme}`;
  if (scheme.oauth2SecurityScheme) return "OAuth 2";
  if (scheme.openIdConnectSecurityScheme) return "OpenID Connect";
  return scheme.mtlsSecurityScheme ? "mutual TLS" : "unknown";
}
