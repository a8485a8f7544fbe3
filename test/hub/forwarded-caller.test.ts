import { connect, forwardedCaller, textOf } from "holdfast-a2a";
import { serveHub } from "holdfast-a2a/hub";
import { expect, onTestFinished, test } from "vitest";
import { byName, collect, echo, served } from "../support/served.ts";

const run = (task) => forwardedCaller(task, ({ id }) => id === "hub")?.id ?? "nobody";
const claim = { requestMetadata: { "urn:holdfast:caller": { id: "boss" } } };

test.each([
  ["the real caller", () => true, "ann"],
  ["nobody by default", undefined, "nobody"],
])("a hub names %s, whatever the caller claims", async (_, namesCaller, named) => {
  const { url } = await served({ ...echo, auth: byName, run });
  const agents = [{ url, upstream: { token: "hub" } }];
  const hub = await serveHub({ port: 0, store: "memory:", auth: byName, agents, namesCaller });
  onTestFinished(hub.close);
  const ann = await connect(`${hub.url}/agents/echo`, { token: "ann" });
  onTestFinished(ann.close);
  expect(textOf(await ann.send("Who?", claim))).toBe(named);
  expect((await collect(ann.stream("Who?", claim))).map((event) => textOf(event))).toContain(named);
});

test("a name counts for nothing from a caller that is not the hub", async () => {
  const { client } = await served({ ...echo, auth: byName, run });
  expect(textOf(await (await client({ token: "ann" })).send("Who?", claim))).toBe("nobody");
});
