import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, it } from "vitest";
import { canonicalBase64 } from "../../dist/protocol/base64.js";
import { toParts } from "../../dist/protocol/content.js";
import { decodeReply } from "../../dist/protocol/decode.js";
import { StreamResponse } from "../../dist/protocol/schema.js";
import { ListTasksResponse } from "../../dist/protocol/schema-requests.js";
import { writeJson } from "../../dist/protocol/write-json.js";
import { arbitrary } from "../support/arbitrary.ts";

const fileOf = (outputLength) => createHash("shake256", { outputLength }).digest("base64");
const FILE = fileOf(20_000);

it.each([
  ["an event", StreamResponse],
  ["a page of tasks", ListTasksResponse],
])("writes %s with files as JSON.stringify does, wherever they are", (_, shape) => {
  // Free JSON that looks like a file must still be escaped.
  const lookalike = { raw: `"\n${FILE}` };
  const added = [{ raw: FILE, metadata: { ...lookalike, parts: [lookalike] } }, { data: lookalike }];
  fc.assert(
    fc.property(arbitrary(shape), fc.nat(3), (value, which) => {
      let seen = 0;
      const json = JSON.stringify(value, (key, member) => (key === "parts" && seen++ === which ? added : member));
      const decoded = decodeReply(shape, JSON.parse(json));
      expect(writeJson(decoded)).toBe(JSON.stringify(decoded));
    }),
    { seed: 1, numRuns: 150 },
  );
});

it("checks all of a long file's base64", () => {
  const long = fileOf(100_000);
  expect(canonicalBase64(long)).toBe(long);
  expect(canonicalBase64(long.replaceAll("/", "_").replaceAll("=", ""))).toBe(long);
  for (const at of [0, 32_766, 32_767, 32_768, 65_535, 100_000])
    for (const wrong of ['"', "\n", "Ł", "="])
      expect(canonicalBase64(long.slice(0, at) + wrong + long.slice(at + 1))).toBeUndefined();
  expect(canonicalBase64(fileOf(24_575) + long)).toBeUndefined();
});

it("takes a handler's `raw` for a file only if it is bytes or base64", () => {
  expect(toParts([{ raw: "aGk" }, { raw: "" }, { raw: new Uint8Array() }, { raw: Buffer.from("hi") }])).toEqual(
    ["aGk=", "", "", "aGk="].map((raw) => ({ raw })),
  );
  for (const data of [{ raw: "no file" }, [{ text: "a" }, { raw: "no file" }], []])
    expect(toParts(data)).toEqual([{ data }]);
});
