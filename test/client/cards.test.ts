import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { checkCard, connect, readCard, textOf } from "holdfast-a2a";
import { describe, expect, onTestFinished, test } from "vitest";
import { makeFolder } from "../support/folder.ts";
import { byName, echo, served } from "../support/served.ts";
import { cardAt, mockServer } from "./mock-agent.ts";

function saved(text) {
  const folder = makeFolder({ "card.json": text });
  onTestFinished(folder.remove);
  return join(folder.path, "card.json");
}

describe("a card at hand", () => {
  test("is an object, or a file as Windows saves it", async () => {
    const { json } = await readCard((await served({ ...echo, auth: byName })).url);
    const path = saved(`\uFEFF${JSON.stringify(json, null, 2).replaceAll("\n", "\r\n")}`);
    for (const source of [json, path, pathToFileURL(path)])
      expect(textOf(await (await connect(source, { token: "ann" })).send("hi"))).toBe("hi");
  });

  test("that is none gives an error, which does not quote the file", async () => {
    await expect(connect(saved("secret"))).rejects.toThrow(/card.json is not an Agent Card: its JSON is broken$/);
    await expect(connect(`${saved("")}x`)).rejects.toThrow(/There is no file/);
    await expect(connect({ name: "nowhere" })).rejects.toThrow(/needs a name, and an interface/);
  });

  test("is not read from a file that a handler names", async () => {
    const { json } = await readCard((await served(echo)).url);
    const { client, logs } = await served({ ...echo, run: (task) => task.call(task.text, "hi") });
    expect((await (await client()).send(saved(JSON.stringify(json)))).status.state).toBe("TASK_STATE_FAILED");
    expect(logs.map(({ err }) => err?.message).join()).toMatch(/not a file/);
  });
});

const sloppy = {
  ...cardAt("http://0.0.0.0:8000", "carrier-pigeon"),
  version: 2,
  provider: "Acme",
  capabilities: { streaming: "true" },
  default_input_modes: ["text"],
  defaultOutputModes: "text/plain",
  security: [],
  securityRequirements: [{ schemes: { key: [] } }],
  skills: [
    { id: "a", name: "A", description: "A", tags: [] },
    "b",
    { id: "a", name: "A", description: "A", tags: "x" },
  ],
};

test("a sloppy card is read, though no interface of it can be called", async () => {
  expect((await readCard(sloppy)).card).toMatchObject({
    version: "2",
    capabilities: { streaming: true },
    defaultOutputModes: ["text/plain"],
    securityRequirements: [{ schemes: { key: {} } }],
    skills: [{ tags: [] }, { tags: ["x"] }],
  });
});

test("checkCard reports all that is wrong, and no error in a card of ours", async () => {
  const errors = (json) =>
    checkCard(json).flatMap(({ severity, field, section }) => (severity === "error" ? `${field} §${section}` : []));
  expect(errors(sloppy).sort()).toEqual(
    [
      "version §4.4.1",
      "provider §4.4.2",
      "capabilities.streaming §4.4.3",
      "default_input_modes §5.5",
      "defaultInputModes[0] §4.4.1",
      "defaultOutputModes §4.4.1",
      'securityRequirements[0].schemes["key"] §4.4.1',
      "securityRequirements §7.3",
      "skills[0].tags §5.7",
      "skills[1] §4.4.5",
      "skills[2].tags §4.4.5",
      "skills[2].id §4.4.5",
      "description §4.4.1",
    ].sort(),
  );
  expect(checkCard(sloppy)).toContainEqual(
    expect.objectContaining({ field: "security", fix: expect.stringMatching(/securityRequirements/) }),
  );
  expect(errors(null)).toEqual([" §4.4.1"]);
  expect(errors((await readCard((await served({ ...echo, auth: byName })).url)).json)).toEqual([]);
});

describe("the cache", () => {
  /** A card under a name that is not this machine's, which leads to loopback all the same. */
  async function cardWith(headers) {
    const { url, requests } = await mockServer((call) =>
      call.headers["if-none-match"]
        ? call.response.writeHead(304).end()
        : call.json({ ...cardAt(call.url), description: call.headers.authorization }, 200, headers),
    );
    const named = url.replace("127.0.0.1", "agent.test");
    const resolve = async () => ["127.0.0.1"];
    return { url, requests, read: (options?) => readCard(named, { resolve, allowHosts: [named], ...options }) };
  }

  test.each([
    [{ "cache-control": "max-age=600" }, 1],
    [{ expires: "Fri, 01 Jan 2100 00:00:00 GMT" }, 1],
    [{ "cache-control": "max-age=600", age: "600" }, 2],
    [{ "cache-control": "No-Store, max-age=600" }, 2],
    [{ "cache-control": "max-age=600, no-cache" }, 2],
    [{ "cache-control": "max-age=600", vary: "*" }, 2],
    [{}, 2],
  ])("reads a card with %j twice in %i requests", async (headers, count) => {
    const { read, requests } = await cardWith(headers);
    expect(await read()).toEqual(await read());
    expect(requests).toHaveLength(count);
  });

  test("confirms a stale card, and one on this machine, by its ETag", async () => {
    const stale = await cardWith({ "cache-control": "max-age=0", etag: '"1"' });
    const local = await cardWith({ "cache-control": "max-age=600", etag: '"1"' });
    expect(await stale.read()).toEqual(await stale.read());
    expect(await readCard(local.url)).toEqual(await readCard(local.url));
    for (const { requests } of [stale, local]) expect(requests[1].headers["if-none-match"]).toBe('"1"');
  });

  test("gives nobody the card that other credentials fetched", async () => {
    const { read, requests } = await cardWith({ "cache-control": "public, max-age=600" });
    for (const token of ["ann", "bob", undefined, "ann"])
      expect((await read({ token })).card.description).toBe(token ? `Bearer ${token}` : "");
    await read({ cache: false });
    expect(requests).toHaveLength(4);
  });

  test("drops the oldest cards beyond its size", async () => {
    const big = { "cache-control": "max-age=600" };
    const { url, requests } = await mockServer((call) =>
      call.json({ ...cardAt(call.url), description: "x".repeat(3.5e6) }, 200, big),
    );
    const resolve = async () => ["127.0.0.1"];
    for (const n of [1, 2, 3, 4, 5, 5, 1])
      await readCard(`${url.replace("127.0.0.1", "agent.test")}/${n}.json`, { resolve });
    expect(requests.map(({ path }) => path[1]).join("")).toBe("123451");
  });
});
