import { expect, test } from "vitest";
import { jsonLogger } from "../../dist/server/node/logger.js";

test("The default log tells why a call failed, without the request that its error holds", async () => {
  const config = { headers: { Authorization: "Bearer s3cret" }, data: "s3cret prompt" };
  const failed = Object.assign(new Error("Refused", { cause: new Error("Reset") }), {
    status: 401,
    config,
    apiKey: "s3cret",
  });
  const lines = [];
  const logger = await jsonLogger({ write: (line) => lines.push(line) });
  for (const err of [failed, new AggregateError([failed]), { config, code: 7 }, "text"])
    logger.error({ err }, "Failed");
  expect(lines.join()).not.toContain("s3cret");
  const told = { type: "Error", message: "Refused: Reset", status: 401, stack: expect.stringContaining("logger.test") };
  expect(lines.map((line) => JSON.parse(line).err)).toMatchObject([
    told,
    { aggregateErrors: [told] },
    { code: 7 },
    "text",
  ]);
});
