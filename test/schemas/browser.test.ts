import { expect, test } from "vitest";
import { bundleClient } from "../browser/bundle.ts";
import { mockServer } from "../client/mock-agent.ts";
import { openPage } from "../support/chromium.ts";

const CHECK = `async (schema, value) => {
  const { jsonSchema } = await import("/client.js");
  return (await jsonSchema(schema)["~standard"].validate(value)).issues?.[0].message;
}`;

test("the bounds hold in Chromium", async (context) => {
  const [page, { chunks }] = await Promise.all([openPage(context), bundleClient("jsonSchema")]);
  const site = await mockServer(({ path, response }) => {
    const code = chunks.get(path.slice(1))?.code;
    response.writeHead(200, { "content-type": code ? "text/javascript" : "text/html" }).end(code ?? "<p>");
  });
  await page.goto(site.url);
  const check = (...args) => page.evaluate(`(${CHECK})(...${JSON.stringify(args)})`);
  const twice = (_, n) => ({ allOf: Array(2).fill({ $ref: `#/d/${n + 1}` }) });
  const fanOut = { $ref: "#/d/0", d: [...Array.from({ length: 60 }, twice), { type: "number" }] };
  expect(await check({ pattern: "^(a+)+$" }, "aaa")).toBeUndefined();
  expect(await check({ pattern: "^(a+)+$" }, `${"a".repeat(200)}!`)).toMatch("must match");
  expect(await check(fanOut, 1)).toMatch("too much work");
}, 60_000);
