import { AgentCard, canonicalizeAgentCard, generateAgentCardSignature, verifyAgentCardSignature } from "@a2a-js/sdk";
import fc from "fast-check";
import { generateKey, publicKey, signCard, verifyCard } from "holdfast-a2a";
import { FlattenedSign } from "jose";
import { expect, test } from "vitest";
import { AgentCard as shape } from "../../dist/protocol/schema-card.js";
import { canonicalCard } from "../../dist/security/signatures/canonical-card.js";
import { cardAt } from "./support.ts";

const [key, other] = [await generateKey(), await generateKey()];
const card = cardAt("https://agent.test");
const statusOf = async (json, by = key) => (await verifyCard(json, { keys: [publicKey(by)] })).status;
const flows = { clientCredentials: { tokenUrl: "https://id.test/token", scopes: { read: "Reads" } } };
const withOAuth = { ...card, securitySchemes: { id: { oauth2SecurityScheme: { flows } } } };

test("the canonical form keeps required and optional defaults, and drops the rest", async () => {
  const extensions = [{ uri: "é", required: false, params: { n: 0.000001, empty: "", none: null } }];
  const capabilities = { streaming: false, extensions };
  expect(
    await canonicalCard({
      name: "A",
      description: "",
      skills: [],
      icon_url: "",
      securityRequirements: [],
      capabilities,
    }),
  ).toBe(
    '{"capabilities":{"extensions":[{"params":{"empty":"","n":0.000001,"none":null},"uri":"é"}],"streaming":false},' +
      '"defaultInputModes":[],"defaultOutputModes":[],"description":"","iconUrl":"","name":"A","skills":[],' +
      '"supportedInterfaces":[],"version":""}',
  );
});

test.each(["ES256", "EdDSA", "RS256"])("a card signed with %s verifies with that key alone", async (alg) => {
  const own = await generateKey(alg);
  const signed = await signCard(card, own);
  expect(await verifyCard(signed, { keys: [own] })).toEqual({ status: "verified", key: publicKey(own) });
  expect(publicKey(own)).not.toHaveProperty("d");
  expect([await statusOf(signed, { ...key, kid: own.kid }), await statusOf(card)]).toEqual(["unverifiable", "absent"]);
});

test("during a rotation either key verifies, even after a broken signature", async () => {
  const signed = await signCard(card, [key, other]);
  signed.signatures.unshift({ protected: "!", signature: "!" });
  expect([await statusOf(signed), await statusOf(signed, other)]).toEqual(["verified", "verified"]);
});

/** A value with every field of the schema set, and every member of each oneof in one list item or map entry. */
function samples(of) {
  if (of.kind === "list") return [samples(of.item)];
  if (of.kind === "map") return [Object.fromEntries(samples(of.item).map((item, index) => [`k${index}`, item]))];
  if (of.kind !== "message") return [{ bool: true, struct: { a: [1, ""], b: {} } }[of.kind] ?? "text"];
  const fields = of.fields.map((field) => samples(field.shape).map((value) => ({ [field.name]: value })));
  if (of.choices.length > 0) return fields.flat();
  const length = Math.max(...fields.map((each) => each.length));
  return Array.from({ length }, (_, index) => Object.assign({}, ...fields.map((each) => each[index % each.length])));
}

const pathsOf = (value, path = []) => [
  path,
  ...(typeof value === "object" ? Object.keys(value).flatMap((name) => pathsOf(value[name], [...path, name])) : []),
];
const at = (value, path) => path.reduce((inner, name) => inner[name], value);
const full = await signCard({ ...samples(shape)[0], fromLater: { version: "1.1" } }, key);
const paths = pathsOf(full).filter(([first]) => first !== "signatures");

function edited(path, edit) {
  const copy = JSON.parse(JSON.stringify(full));
  edit(at(copy, path));
  return copy;
}

test("changing or removing any field fails verification", async () => {
  expect(await statusOf(full)).toBe("verified");
  expect(paths.filter((path) => path.at(-1) === "tokenUrl")).toHaveLength(4);
  for (const path of paths.slice(1)) {
    const [parent, name, value] = [path.slice(0, -1), path.at(-1), at(full, path)];
    const changed = edited(parent, (holder) => Reflect.set(holder, name, value === true ? false : `${value}x`));
    const removed = edited(parent, (holder) => (Array.isArray(holder) ? holder.splice(name, 1) : delete holder[name]));
    expect([await statusOf(changed), await statusOf(removed)], path.join()).toEqual(["unverifiable", "unverifiable"]);
  }
});

test("adding any field anywhere fails verification", async () => {
  const holders = paths.filter((path) => typeof at(full, path) === "object");
  const names = fc.oneof(fc.constantFrom("__proto__", "toJSON", "constructor", "additionalInterfaces"), fc.string());
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...holders), names, fc.jsonValue({ maxDepth: 2 }), async (path, name, value) => {
      fc.pre(!Object.hasOwn(at(full, path), name));
      const added = edited(path, (holder) =>
        Array.isArray(holder) ? holder.push(value) : Object.defineProperty(holder, name, { value, enumerable: true }),
      );
      expect(await statusOf(added)).toBe("unverifiable");
    }),
    { seed: 84, numRuns: 300 },
  );
  expect(await statusOf({ ...full, icon_url: "second spelling" })).toBe("unverifiable");
});

test("a key in the signature's own header, or a shared secret, proves nothing", async () => {
  const payload = new TextEncoder().encode(await canonicalCard(card));
  const secret = { kty: "oct", k: "a".repeat(43), kid: key.kid };
  for (const [header, signer, trusted] of [
    [{ alg: "ES256", jwk: publicKey(other) }, { ...other }, key],
    [{ alg: "HS256" }, secret, secret],
  ]) {
    const jws = await new FlattenedSign(payload).setProtectedHeader({ ...header, kid: key.kid }).sign(signer);
    const signatures = [{ protected: jws.protected, signature: jws.signature }];
    expect((await verifyCard({ ...card, signatures }, { keys: [trusted] })).status).toBe("unverifiable");
  }
});

test("a public key cannot sign, and the error says so", async () => {
  await expect(signCard(card, publicKey(key))).rejects.toThrow(/must be a private/);
});

const officialSign = generateAgentCardSignature({ ...key }, { alg: "ES256", typ: "JOSE", kid: key.kid });

test("signatures verify in the official SDK, and its signatures here", async () => {
  await verifyAgentCardSignature(async () => publicKey(key))(await signCard(withOAuth, key));
  expect(await statusOf(await officialSign(withOAuth))).toBe("verified");
});

test("a card with a requirement without scopes verifies in the official SDK, and here only with that requirement", async () => {
  const securitySchemes = { bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } }, tls: { mtlsSecurityScheme: {} } };
  const locked = { ...card, securitySchemes, securityRequirements: [{ schemes: { bearer: {}, tls: {} } }] };
  const signed = await signCard(locked, key);
  await verifyAgentCardSignature(async () => publicKey(key))({ ...signed, signatures: signed.signatures.toReversed() });
  expect(await statusOf(signed)).toBe("verified");
  const stripped = { ...signed, securitySchemes: { bearer: securitySchemes.bearer }, securityRequirements: undefined };
  expect(await statusOf(stripped)).toBe("unverifiable");
  const { reason } = await verifyCard(await officialSign(locked), { keys: [publicKey(key)] });
  expect(reason).toContain("a requirement without scopes");
});

test.each([
  ["an empty required field", { ...card, description: "" }],
  ["a requirement without scopes", { ...card, securityRequirements: [{ schemes: { bearer: {} } }] }],
  ["an empty value in params", { ...card, capabilities: { extensions: [{ uri: "u", params: { a: "" } }] } }],
  ["an unknown field", { ...card, later: 1 }],
  ["schemes in its own object form", withOAuth, AgentCard.fromJSON(withOAuth)],
])("the official SDK leaves %s unsigned, so its signature is not taken", async (_, json, given = json) => {
  expect(canonicalizeAgentCard(given)).not.toBe(await canonicalCard(json));
  expect(await statusOf({ ...json, signatures: (await officialSign(given)).signatures })).toBe("unverifiable");
});
