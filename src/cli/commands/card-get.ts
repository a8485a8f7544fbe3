import { type AgentCard, type CardSignature, checkCard, type SecurityScheme } from "../../client/node.ts";
import type { AgentFlags } from "../calling/connection.ts";
import { extendedCard } from "../calling/extended-card.ts";
import { withAgent, withCard } from "../calling/with-agent.ts";
import { CliError } from "../errors.ts";
import { FieldPrinter } from "../output/field-printer.ts";
import { printJson } from "../output/json.ts";
import { note, oneLine } from "../output/terminal.ts";

interface CardFlags extends AgentFlags {
  extended?: boolean;
  validate?: boolean;
}

export function getCard(flags: CardFlags): Promise<void> {
  function show(card: AgentCard, json: unknown, signature: CardSignature): void {
    if (flags.validate) validate(json);
    if (flags.output === "text") return showCard(card, signature, flags);
    printJson(card, { compact: flags.stream });
    if (signature.status !== "absent") note(`Signature: ${oneLine(inWords(signature))}`);
  }
  if (!flags.extended) return withCard(flags, ({ card, json, signature }) => show(card, json, signature));
  return withAgent(flags, async (client, call) => {
    const card = await extendedCard(client, flags, call);
    // With trusted keys, the client has refused any extended card that they did not sign.
    const untrusted: CardSignature = card.signatures
      ? { status: "unverifiable", reason: "No key is trusted" }
      : { status: "absent" };
    show(card, card, flags.trustKey ? client.signature : untrusted);
  });
}

function validate(json: unknown): void {
  const errors: string[] = [];
  for (const { severity, field, problem, section, fix } of checkCard(json)) {
    const line = oneLine(`${field || "The card"}: ${problem} (§${section}). ${fix}.`);
    if (severity === "error") errors.push(line);
    else note(`Warning: ${line}`);
  }
  if (errors.length > 0) throw new CliError("CARD_INVALID", ["The card is not valid.", ...errors].join("\n"));
}

function inWords(signature: CardSignature): string {
  return signature.status === "unverifiable" ? `unverifiable (${signature.reason})` : signature.status;
}

function showCard(card: AgentCard, signature: CardSignature, { verbose }: CardFlags): void {
  const out = new FieldPrinter();
  const { streaming, pushNotifications, extendedAgentCard, extensions = [] } = card.capabilities;
  out.field("Name", card.name);
  out.field("Description", card.description);
  out.field("Version", card.version);
  out.field("Provider", card.provider && `${card.provider.organization} (${card.provider.url})`);
  out.field("Documentation", card.documentationUrl);
  for (const { protocolBinding, protocolVersion, url, tenant } of card.supportedInterfaces) {
    out.field("Interface", `${protocolBinding} ${protocolVersion} ${url}${tenant ? ` (tenant ${tenant})` : ""}`);
  }
  out.field("Streaming", streaming ? "yes" : "no");
  out.field("Push notifications", pushNotifications ? "yes" : "no");
  out.field("Extended card", extendedAgentCard ? "yes" : "no");
  for (const { uri, required } of extensions) out.field("Extension", `${uri}${required ? " (required)" : ""}`);
  const schemes = Object.entries(card.securitySchemes ?? {});
  for (const [name, scheme] of schemes) out.field("Security", `${name} (${kindOf(scheme)})`);
  if (schemes.length === 0) out.field("Security", "none");
  out.field("Signature", inWords(signature));
  out.field("Accepts", card.defaultInputModes.join(", "));
  out.field("Produces", card.defaultOutputModes.join(", "));
  for (const { id, description, examples = [] } of card.skills) {
    out.field("Skill", `${id}: ${description}`);
    if (verbose) for (const example of examples) out.field("Example", example);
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
