import { connect, textOf } from "holdfast-a2a";
import { expect, test, vi } from "vitest";
import { echo, served } from "../support/served.ts";

// A card from loopback may lead anywhere on loopback, so no peer here could show what `allowHosts` opens.
vi.mock("../../dist/client/node.js", { spy: true });

test("task.call connects with the server's allowHosts and resolver", async () => {
  const peer = await served(echo, { hostnames: ["peer.test"] });
  const address = peer.url.replace("127.0.0.1", "peer.test");
  const options = { allowHosts: ["inner.test"], resolve: async () => ["127.0.0.1"] };
  const relay = await served({ ...echo, run: async (task) => textOf(await task.call(address, task.text)) }, options);
  expect(textOf(await (await relay.client()).send("hi"))).toBe("hi");
  expect(connect).toHaveBeenCalledWith(address, expect.objectContaining(options));
});
