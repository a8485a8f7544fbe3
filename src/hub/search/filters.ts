/** The filters and the order that a search or a list asks for. */

import { catalogIdentifier } from "../../gateway/index.ts";
import { invalidField, isObject, overlaps, truncate } from "../../protocol/index.ts";
import { CARD_TYPE } from "../../toolkit/index.ts";
import { type AgentView, cardIn } from "./views.ts";

export type Test = (view: AgentView) => boolean;
/** Makes a test of the values asked for, which are in lower case. */
type Filter = (wanted: string[], home: string) => Test;

const MAX_VALUES = 50;

const oneOf =
  (values: (view: AgentView) => readonly unknown[]): Filter =>
  (wanted) =>
  (view) =>
    values(view).some((value) => wanted.includes(String(value).toLowerCase()));

const modes =
  (own: "inputModes" | "outputModes", fallback: "defaultInputModes" | "defaultOutputModes"): Filter =>
  (wanted) =>
  (view) => {
    const card = cardIn(view);
    const offered = card.skills.map((skill) => (skill[own]?.length ? skill[own] : card[fallback]));
    return overlaps(offered.length > 0 ? offered.flat() : card[fallback], wanted);
  };

const after =
  (key: "createdAt" | "updatedAt"): Filter =>
  (wanted) => {
    const time = Math.min(...wanted.map((text) => Date.parse(text.toUpperCase())));
    if (Number.isNaN(time)) throw invalidField("filter", "must give a time as in ISO 8601, such as 2030-01-31");
    return ({ stored }) => stored.agent[key] > time;
  };

const fixed =
  (holds: boolean): Test =>
  () =>
    holds;
/** An identifier is `urn:air:PUBLISHER:NAME`, and the hub is the publisher of all. */
const publisher: Filter = (wanted, home) => fixed(wanted.includes(catalogIdentifier(home, "any").split(":")[2] ?? ""));

const FIELDS = new Map<string, Filter>(
  Object.entries({
    type: (wanted) => fixed(wanted.includes(CARD_TYPE)),
    tags: oneOf((view) => cardIn(view).skills.flatMap(({ tags }) => tags)),
    capabilities: oneOf((view) => cardIn(view).skills.map(({ id }) => id)),
    inputModes: modes("inputModes", "defaultInputModes"),
    outputModes: modes("outputModes", "defaultOutputModes"),
    extensions: oneOf(({ stored }) => stored.agent.card.capabilities.extensions?.map(({ uri }) => uri) ?? []),
    streaming: oneOf(({ stored }) => [stored.agent.card.capabilities.streaming === true]),
    pushNotifications: oneOf(({ stored }) => [stored.agent.card.capabilities.pushNotifications === true]),
    displayName:
      (wanted) =>
      ({ stored }) =>
        wanted.some((name) => stored.agent.card.name.toLowerCase().includes(name)),
    version: oneOf(({ stored }) => [stored.agent.card.version]),
    identifier: (wanted, home) => oneOf(({ stored }) => [catalogIdentifier(home, stored.agent.slug)])(wanted, home),
    publisher,
    publisherId: publisher,
    createdAfter: after("createdAt"),
    updatedAfter: after("updatedAt"),
    "metadata.slug": oneOf(({ stored }) => [stored.agent.slug]),
    "metadata.alive": oneOf(({ stored }) => [stored.agent.alive]),
    "metadata.signature": oneOf(({ stored }) => [stored.agent.signature]),
    "metadata.imported": oneOf(({ stored }) => [stored.agent.catalog !== undefined]),
  } satisfies Record<string, Filter>),
);

function allOf(conditions: [name: string, values: unknown][], home: string): Test {
  const tests = conditions.map(([name, given]) => {
    const field = FIELDS.get(name);
    if (!field)
      throw invalidField(
        "filter",
        `has no field ${JSON.stringify(truncate(name, 50))}. It has ${[...FIELDS.keys()].join(", ")}`,
      );
    const values = [given].flat();
    if (values.length > MAX_VALUES || values.some((value) => typeof value === "object"))
      throw invalidField(`filter.${name}`, `must be a string, or up to ${MAX_VALUES} strings`);
    return field(
      values.map((value) => String(value).trim().toLowerCase()),
      home,
    );
  });
  return (view) => tests.every((test) => test(view));
}

/** A search's filter: an object of fields, each with one value or several. */
export function searchFilter(filter: unknown, home: string): Test {
  if (!isObject(filter)) throw invalidField("query.filter", "must be an object");
  return allOf(Object.entries(filter), home);
}

/** A list's filter, such as `tags = 'travel,hotels' AND updatedAfter > '2030-01-01'`. */
export function listFilter(expression: string, home: string): Test {
  const condition = /\s*([\w.]+)\s*([=>])\s*(?:'([^']*)'|"([^"]*)"|([^\s'"]+))(?:\s+AND\s|\s*$)/giy;
  const matches = [...expression.matchAll(condition)];
  const isWhole = matches.map(([text]) => text).join("").length >= expression.trimEnd().length;
  if (
    !isWhole ||
    matches.length > FIELDS.size ||
    matches.some(([, name, sign]) => sign === ">" && !name?.endsWith("After"))
  )
    throw invalidField("filter", "must be like tags = 'travel,hotels' AND updatedAfter > '2030-01-01'");
  return allOf(
    matches.map(([, name = "", , single, double, bare]) => [name, (single ?? double ?? bare)?.split(",")]),
    home,
  );
}

const byName = ({ stored }: AgentView): string => stored.agent.card.name.toLowerCase();
const ORDERS = new Map<string, (view: AgentView) => string | number>([
  ["", ({ stored }) => stored.agent.slug],
  ["name", byName],
  ["displayname", byName],
  ["createdat", ({ stored }) => stored.agent.createdAt],
  ["updatedat", ({ stored }) => stored.agent.updatedAt],
]);

/** Ties go by slug, so that every replica pages alike. */
export function ordered(views: readonly AgentView[], orderBy: string): AgentView[] {
  const [name = "", direction = "asc", ...rest] = orderBy.trim().toLowerCase().replaceAll("_", "").split(/\s+/);
  const keyOf = ORDERS.get(name);
  if (!keyOf || !/^(asc|desc)$/.test(direction) || rest.length > 0)
    throw invalidField("orderBy", "must be displayName, createdAt or updatedAt, with or without DESC");
  const compare = <T>(a: T, b: T): number => (a < b ? -1 : Number(a > b));
  const sign = direction === "desc" ? -1 : 1;
  return views
    .map((view) => ({ view, key: keyOf(view) }))
    .sort((a, b) => sign * compare(a.key, b.key) || compare(a.view.stored.agent.slug, b.view.stored.agent.slug))
    .map(({ view }) => view);
}
