import { checkCard } from "../../client/cards/check-card.ts";
import type { AgentCard, CardSignature, SecurityScheme } from "../../client/index.ts";
import { withAgent, withCard } from "../calling/attempt.ts";
import type { AgentFlags } from "../calling/connection.ts";
import { extendedCard } from "../calling/extended-card.ts";
import { Failure } from "../failure.ts";
import { note, oneLine, printJson } from "../output/terminal.ts";
import { TextForm } from "../output/text-form.ts";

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
  if (errors.length > 0) throw new Failure("CARD_INVALID", ["The card is not valid.", ...errors].join("\n"));
}

function inWords(signature: CardSignature): string {
  return signature.status === "unverifiable" ? `unverifiable (${signature.reason})` : signature.status;
}

function showCard(card: AgentCard, signature: CardSignature, { verbose }: CardFlags): void {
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
  form.field("Signature", inWords(signature));
  form.field("Accepts", card.defaultInputModes.join(", "));
  form.field("Produces", card.defaultOutputModes.join(", "));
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
