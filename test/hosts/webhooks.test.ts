import { expect, test } from "vitest";
import { fetchOutbound } from "../../dist/server/runtimes/fetch-outbound.js";
import { receiver } from "./receiver.ts";

const PUBLIC = "93.184.216.34";
const post = (outbound, url) => outbound.post(new URL(url), {}, "{}", AbortSignal.timeout(20_000));

test.each([
  ["a loopback address", "http://127.0.0.1/", [PUBLIC], /private/],
  ["localhost", "https://localhost/", [PUBLIC], /private/],
  ["a name without https", "http://hooks.test/", [PUBLIC], /only over https/],
  ["a name with one private address among others", "https://hooks.test/", [PUBLIC, "127.0.0.1"], /private/],
  ["any name where there is no resolver", "https://hooks.test/", undefined, /cannot tell/],
])("through fetch, a webhook at %s is refused", async (_what, url, addresses, message) => {
  const outbound = fetchOutbound({ resolve: addresses && (async () => addresses) });
  await expect(outbound.check(new URL(url))).rejects.toThrow(message);
});

test("a public name over https is accepted, and looked up again before each call", async () => {
  let address = PUBLIC;
  const outbound = fetchOutbound({ resolve: async () => [address] });
  await outbound.check(new URL("https://hooks.test/"));
  address = "127.0.0.1";
  await expect(post(outbound, "https://hooks.test/")).rejects.toThrow(/private/);
});

test("only an allowed private host is called, and its redirect is not followed", async () => {
  const { url, port, paths } = await receiver((response) => response.writeHead(307, { location: "/next" }).end());
  await expect(post(fetchOutbound({}), url)).rejects.toThrow(/private/);
  expect(await post(fetchOutbound({ allowHosts: [`127.0.0.1:${port}`] }), url)).toBe(307);
  expect(paths).toEqual(["/hook"]);
});
