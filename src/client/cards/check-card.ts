import { isLoopback } from "../../bindings/network/urls.ts";
import { isObject } from "../../protocol/decode.ts";
import { AgentCard } from "../../protocol/schema-card.ts";
import type { Shape } from "../../protocol/shape.ts";
import { parseUrl } from "../../protocol/url.ts";
import { httpUrl } from "../discovery/addresses.ts";
import { repair } from "./repair.ts";
import { at, checkFields, checkRequired, type FieldsCheck, type ReportProblem } from "./strict-fields.ts";

/** One thing that is wrong with a card. */
export interface CardProblem {
  /** An error breaks the specification. A warning is likely to trouble some client. */
  readonly severity: "error" | "warning";
  /** Such as `skills[0].tags`. Empty for the card as a whole. */
  readonly field: string;
  /** Of the A2A specification 1.0.1, such as `4.4.5`. */
  readonly section: string;
  readonly problem: string;
  readonly fix: string;
}

/** The section that defines what a field holds. */
const SECTIONS: Record<string, string> = {
  provider: "4.4.2",
  capabilities: "4.4.3",
  extensions: "4.4.4",
  skills: "4.4.5",
  supportedInterfaces: "4.4.6",
  signatures: "4.4.7",
  securitySchemes: "4.5",
};
/** What replaced a field of earlier versions. */
const MOVED = new Map([
  ["url", "supportedInterfaces"],
  ["preferredTransport", "supportedInterfaces"],
  ["additionalInterfaces", "supportedInterfaces"],
  ["transport", "protocolBinding"],
  ["security", "securityRequirements"],
  ["authentication", "securitySchemes"],
  ["supportsAuthenticatedExtendedCard", "capabilities.extendedAgentCard"],
]);

const fixUnknown = (key: string): string =>
  MOVED.has(key) ? `1.0 clients read ${MOVED.get(key)}` : "Remove it, or put it in an extension";

/** Everything that is wrong with a card, by A2A 1.0. Give it the JSON as it arrived. */
export function checkCard(json: unknown): CardProblem[] {
  const problems: CardProblem[] = [];
  const report: ReportProblem = (field, section, problem, fix, severity) =>
    void problems.push({ severity: severity ?? "error", field, section, problem, fix });
  checkShape(AgentCard, json, "", "4.4.1", report);
  checkMeaning((repair(AgentCard, json, true) ?? {}) as Loose<AgentCard>, report);
  return problems;
}

function checkShape(shape: Shape, value: unknown, path: string, section: string, report: ReportProblem): void {
  const wrong = (type: string): void => report(path, section, `It is not ${type}`, `Make it ${type}`);
  if (shape.kind === "bool") {
    if (typeof value !== "boolean") wrong("true or false");
  } else if (shape.kind === "string") {
    if (typeof value !== "string") wrong("a string");
    else if (value && /(Url|provider\.url)$/.test(path) && !parseUrl(value)) wrong("an absolute URL");
    else if (/Modes\[\d+]$/.test(path) && !/^[^\s/]+\/[^\s/]/.test(value)) wrong("a media type, such as text/plain");
  } else if (shape.kind === "list") {
    if (!Array.isArray(value)) wrong("an array");
    else
      for (const [index, item] of value.entries()) checkShape(shape.item, item, `${path}[${index}]`, section, report);
  } else if (!isObject(value)) wrong("an object");
  else if (shape.kind === "message") {
    const visit: FieldsCheck["visit"] = (inner, item, field, name) =>
      checkShape(inner, item, field, SECTIONS[name] ?? section, report);
    const check = { path, section, report, fixUnknown, visit };
    checkRequired(shape, checkFields(shape, value, check), check);
  } else if (shape.kind === "map") {
    for (const [key, item] of Object.entries(value))
      checkShape(shape.item, item, `${path}[${JSON.stringify(key)}]`, section, report);
  }
}

type Loose<T> = T extends (infer Item)[] ? Loose<Item>[] : T extends object ? { [K in keyof T]?: Loose<T[K]> } : T;

function checkMeaning(card: Loose<AgentCard>, report: ReportProblem): void {
  const { supportedInterfaces = [], skills = [], securitySchemes = {} } = card;
  for (const [index, { url, protocolBinding: binding = "", protocolVersion }] of supportedInterfaces.entries()) {
    const path = `supportedInterfaces[${index}].`;
    if (binding && !/^(JSONRPC|GRPC|HTTP\+JSON)$/.test(binding) && !parseUrl(binding))
      report(`${path}protocolBinding`, "5.8", "It is unknown", "Use JSONRPC, GRPC, HTTP+JSON or a URI", "warning");
    if (protocolVersion && !/^\d+\.\d+$/.test(protocolVersion))
      report(`${path}protocolVersion`, "3.6", "It is not major.minor", "Write it as 1.0", "warning");
    if (!url || !/json/i.test(binding)) continue;
    const address = httpUrl(url);
    if (!address) report(`${path}url`, "4.4.6", "It is not an absolute URL", "Give the whole https address");
    else if (/^(0\.0\.0\.0|\[::])$/.test(address.hostname))
      report(`${path}url`, "8.3.1", "It is an address to listen on", "Give the address that callers reach");
    else if (address.protocol === "http:" && !isLoopback(address))
      report(`${path}url`, "7.1", "It is not encrypted", "Use https in production", "warning");
  }
  const ids = new Set<string | undefined>();
  for (const [index, { id }] of skills.entries()) {
    if (id && ids.has(id)) report(`skills[${index}].id`, "4.4.5", "An earlier skill has it", "Give each skill its own");
    ids.add(id);
  }
  for (const [index, holder] of [card, ...skills].entries()) {
    const path = at(index ? `skills[${index - 1}]` : "", "securityRequirements");
    for (const name of (holder.securityRequirements ?? []).flatMap(({ schemes = {} }) => Object.keys(schemes))) {
      if (!Object.hasOwn(securitySchemes, name))
        report(path, "7.3", `No scheme is named ${JSON.stringify(name)}`, "Define it in securitySchemes");
    }
  }
  for (const [name, scheme] of Object.entries(securitySchemes)) {
    const location = scheme?.apiKeySecurityScheme?.location;
    const path = `securitySchemes[${JSON.stringify(name)}].apiKeySecurityScheme.location`;
    if (location && !/^(query|header|cookie)$/.test(location))
      report(path, "4.5.2", "It is unknown", "Use query, header or cookie");
  }
}
