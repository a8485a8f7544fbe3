import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect, verifyCard } from "holdfast-a2a";
import { expect, test } from "vitest";
import { runCli } from "../support/process.ts";
import { agentSource, folderWith, serving } from "./support.ts";

const CARD = JSON.stringify(
  {
    name: "Café",
    description: "Serves",
    version: "1",
    supportedInterfaces: [{ url: "https://cafe.example", protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: {},
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "a", name: "a", description: "a", tags: ["a"] }],
  },
  null,
  2,
);
const asOnWindows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;

async function withKey(files) {
  const cwd = folderWith(files);
  const read = (name) => readFileSync(join(cwd, name), "utf8");
  const run = (...args) => runCli(args, { cwd });
  const { stdout } = await run("key", "generate", "--alg", "eddsa");
  return { cwd, read, run, stdout, keys: JSON.parse(read("card-key.public.json")).keys };
}

test("a new key is private, is not printed, and replaces nothing", async () => {
  const { cwd, read, run, stdout, keys } = await withKey({ "other.public.json": "mine" });
  const key = read("card-key.json");
  expect(statSync(join(cwd, "card-key.json")).mode & 0o777).toBe(0o600);
  expect(stdout + JSON.stringify(keys)).not.toContain(JSON.parse(key).d);
  expect([(await run("key", "generate")).code, (await run("key", "generate", "other.json")).code]).toEqual([2, 2]);
  expect([read("card-key.json"), read("other.public.json")]).toEqual([key, "mine"]);
  expect(existsSync(join(cwd, "other.json"))).toBe(false);
});

test("a signed card verifies, and is the same from files with a byte-order mark and CRLF", async () => {
  const { cwd, read, run, keys } = await withKey({ "card.json": CARD, "saved.json": asOnWindows(CARD) });
  writeFileSync(join(cwd, "saved-key.json"), asOnWindows(read("card-key.json")));
  const { stdout } = await run("card", "sign", "card.json", "--key", "card-key.json");
  await run("card", "sign", "saved.json", "--key", "saved-key.json", "--out", "signed.json");
  expect((await verifyCard(JSON.parse(stdout), { keys })).status).toBe("verified");
  expect(read("signed.json")).toBe(stdout);
});

test("signing refuses an invalid card, a public or broken key, and an output that exists", async () => {
  const { read, run } = await withKey({ "card.json": CARD, "bad.json": "{}", "cut.json": '{"d":hunter2' });
  const sign = async (card, key, ...more) => (await run("card", "sign", card, "--key", key, ...more)).stderr;
  expect(await sign("bad.json", "card-key.json")).toContain("not a valid Agent Card");
  expect(await sign("card.json", "card-key.public.json")).toContain("not a private key");
  expect(await sign("card.json", "cut.json")).not.toContain("hunter2");
  expect(await sign("card.json", "card-key.json", "--out", "card.json")).toContain("exists");
  expect(read("card.json")).toBe(CARD);
});

test("serve --card-key signs the card", async () => {
  const { cwd, keys } = await withKey({ "agent.ts": agentSource("() => 1") });
  const { url } = await serving(cwd, "agent.ts", "--card-key", "card-key.json");
  const client = await connect(url, { trust: { keys } });
  client.close();
  expect(client.signature.status).toBe("verified");
});
