import { createHash } from "node:crypto";
import { generateKey, publicKey, signCard, verifyCard } from "holdfast-a2a";
import { cardFromRecord, gapsIn, recordFromCard } from "holdfast-a2a/oasf";
import { expect, test } from "vitest";
import { cardNamed, recordWith, SKILL } from "./support.ts";

const named = { skills: [SKILL], authors: ["Acme"] };

test("a record holds the card twice, with the size and digest of its bytes", async () => {
  const card = cardNamed("words", { provider: { organization: "Acme", url: "https://acme.invalid" } });
  card.skills[0].tags.push(`oasf:${SKILL}`, "OASF:10301");
  const record = await recordFromCard(card, { skills: [SKILL], createdAt: new Date(0) });
  const bytes = Buffer.from(JSON.stringify(card));
  const digest = `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
  expect(record).toEqual({
    schema_version: "1.1.0",
    name: "words",
    version: "2.0.0",
    description: card.description,
    authors: ["Acme"],
    created_at: "1970-01-01T00:00:00.000Z",
    skills: [{ name: SKILL }, { id: 10301 }],
    modules: [
      {
        name: "integration/a2a",
        id: 203,
        data: { card_data: card, card_schema_version: "v1.0.0" },
        artifact: { media_type: "application/json", size: bytes.length, digest, data: bytes.toString("base64") },
      },
    ],
  });
});

test("no skill or author is made up", async () => {
  await expect(recordFromCard(cardNamed("a"))).rejects.toThrow("needs a skill from OASF's taxonomy and an author");
  await expect(recordFromCard(cardNamed("a"), { ...named, skills: ["translate"] })).rejects.toThrow(
    "not an OASF skill",
  );
  const draft = await recordFromCard(cardNamed("a"), { draft: true });
  expect([draft.skills, draft.authors, gapsIn(draft).length]).toEqual([[], [], 2]);
});

test.each([
  [{}, "verified"],
  [{ future: 1 }, "absent"],
])("a signed card with %j comes back and verifies, and its decoded form is %s", async (more, status) => {
  const key = await generateKey();
  const signed = await signCard(cardNamed("a", more), [key]);
  const { card, json } = await cardFromRecord(JSON.parse(JSON.stringify(await recordFromCard(signed, named))));
  const trusted = { keys: [publicKey(key)] };
  expect(json).toEqual(signed);
  expect([(await verifyCard(json, trusted)).status, (await verifyCard(card, trusted)).status]).toEqual([
    "verified",
    status,
  ]);
});

test.each([
  ["runtime/a2a", undefined, "0.2"],
  ["integration/a2a", "0.3.0", "0.3"],
])("an old card in %s is upgraded", async (module, protocolVersion, expected) => {
  const old = { name: "old", url: "https://old.invalid/", protocolVersion, skills: [{ id: "a", name: "A" }] };
  const { card } = await cardFromRecord(recordWith(old, {}, module));
  expect(card.supportedInterfaces).toEqual([{ url: old.url, protocolBinding: "JSONRPC", protocolVersion: expected }]);
});

test.each([
  [/no module integration\/a2a, only "integration\/mcp"/, (it) => (it.name = "integration/mcp")],
  [/does not match its digest/, (it) => (it.artifact.data = it.artifact.data.replace("e", "f"))],
  [/does not match its digest/, (it) => it.artifact.size++],
  [/has no digest/, (it) => delete it.artifact.digest],
  [/card_data differs/, (it) => (it.data.card_data.name = "other")],
  [/holds no card/, (it) => Object.assign(it, { data: {}, artifact: { urls: ["https://a.invalid"] } })],
])("a bad record is refused with %s", async (message, spoil) => {
  const record = await recordFromCard(cardNamed("a"), named);
  spoil(record.modules[0]);
  await expect(cardFromRecord(record)).rejects.toThrow(message);
});

test.each([null, [], "text", cardNamed("a")])("what is no record is refused", async (given) => {
  await expect(cardFromRecord(given)).rejects.toThrow("not an OASF record");
});
