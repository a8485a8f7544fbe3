/** The Agent Card. Going down it keeps its 1.0 fields beside the old ones, so that clients of both versions can read it. */
import { isObject } from "../../protocol/decode.ts";
import { between, type Fields, fieldsOf, list, type Mapping, map, object, same } from "./mapping.ts";

/** 1.0 gives a scheme one flow. Of several, the first here is kept: it needs nobody at a browser. */
const FLOWS = ["clientCredentials", "authorizationCode", "implicit", "password"];

function oneFlow(flows: Fields): Fields {
  const name = FLOWS.find((each) => flows[each]);
  return name ? { [name]: flows[name] } : {};
}

const description = same;
/** Each kind of scheme: its `type` in 0.3, its key in 1.0, and its fields. */
const SCHEMES: [string, string, Mapping][] = [
  ["apiKey", "apiKeySecurityScheme", object({ description, location: ["in", same], name: same })],
  ["http", "httpAuthSecurityScheme", object({ description, scheme: same, bearerFormat: same })],
  [
    "oauth2",
    "oauth2SecurityScheme",
    object({ description, flows: between(oneFlow, oneFlow), oauth2MetadataUrl: same }),
  ],
  ["openIdConnect", "openIdConnectSecurityScheme", object({ description, openIdConnectUrl: same })],
  ["mutualTLS", "mtlsSecurityScheme", object({ description })],
];

// Going up, schemes and requirements may be in the proto's form, which is that of 1.0.
const schemes = map(
  between(
    (old) => {
      const [, key, fields] = SCHEMES.find(([type]) => type === old.type) ?? [];
      return key && fields ? { [key]: fields.up(old) } : old;
    },
    (scheme) => {
      const [type, key = "", fields] = SCHEMES.find(([, key]) => scheme[key]) ?? [];
      return { type, ...fieldsOf(fields?.down(scheme[key])), ...scheme };
    },
  ),
);

const scopes = map({ up: (old) => ({ list: old }), down: (current) => fieldsOf(current).list ?? [] });
const requirements = list(
  between(
    (old) => (isObject(old.schemes) ? old : { schemes: scopes.up(old) }),
    (requirement) => scopes.down(requirement.schemes ?? {}),
  ),
);

function itemsOf(value: unknown): Fields[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

/** The interfaces that a card states in the old fields. Whatever version those claim, 1.0 has no such fields. */
export function oldInterfaces({ url, preferredTransport, additionalInterfaces, protocolVersion }: Fields): Fields[] {
  const stated = typeof protocolVersion === "object" ? undefined : protocolVersion;
  const version = /^0\.[0-2](\.|$)/.test(String(stated ?? "0.2")) ? "0.2" : "0.3";
  const all = [{ url, transport: preferredTransport || "JSONRPC" }, ...itemsOf(additionalInterfaces)];
  const distinct = new Map(
    all.filter((each) => each.url).map((each) => [JSON.stringify([each.transport, each.url]), each]),
  );
  return [...distinct.values()].map((each) => ({
    url: each.url,
    protocolBinding: each.transport,
    protocolVersion: version,
  }));
}

function cardWith(security: Mapping): Mapping {
  const secured = between(
    (old) => ({ ...old, securityRequirements: requirements.up(old.security) }),
    (current) => ({ ...current, security: security.down(current.securityRequirements) }),
  );
  const skills = list(secured);
  return between(
    (old) =>
      old.supportedInterfaces
        ? old
        : secured.up({
            ...old,
            supportedInterfaces: oldInterfaces(old),
            capabilities: { ...fieldsOf(old.capabilities), extendedAgentCard: old.supportsAuthenticatedExtendedCard },
            securitySchemes: schemes.up(old.securitySchemes),
            skills: skills.up(old.skills),
          }),
    (card) => {
      // 0.3 cannot name a tenant, and has no custom bindings.
      const interfaces = itemsOf(card.supportedInterfaces)
        .filter(({ tenant, protocolBinding }) => !tenant && !String(protocolBinding).includes(":"))
        .map(({ url, protocolBinding }) => ({ url, transport: protocolBinding }));
      const [first] = interfaces;
      if (!first) return card;
      return secured.down({
        ...card,
        protocolVersion: "0.3.0",
        url: first.url,
        preferredTransport: first.transport,
        additionalInterfaces: interfaces,
        supportsAuthenticatedExtendedCard: fieldsOf(card.capabilities).extendedAgentCard,
        securitySchemes: schemes.down(card.securitySchemes),
        skills: skills.down(card.skills),
      });
    },
  );
}

export const jsonCard = cardWith(requirements);
export const protoCard = cardWith(same);
