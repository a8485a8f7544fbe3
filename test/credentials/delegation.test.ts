import { textOf } from "holdfast-a2a";
import { expect, test } from "vitest";
import { cardAt, listening } from "../signatures/support.ts";
import { echo, served } from "../support/served.ts";

test("task.call has the server's resolver, and its guard has the server's allowHosts", async () => {
  // A card from loopback may lead anywhere on loopback. A name with no address passes the guard only if it is allowed.
  const peer = await listening((_, response) => response.end(JSON.stringify(cardAt("http://inner.test"))));
  const run = (task) => task.call(peer, "hi").catch((error) => error.message);
  async function failure(allowHosts) {
    const server = await served({ ...echo, run }, { allowHosts, resolve: async () => [] });
    return textOf(await (await server.client()).send("a"));
  }
  expect(await failure([])).toContain("--allow-host");
  expect(await failure(["inner.test"])).toContain("inner.test has no address");
});
