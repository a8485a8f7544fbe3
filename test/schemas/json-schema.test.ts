import fc from "fast-check";
import { jsonSchema } from "holdfast-a2a";
import { expect, test } from "vitest";
import { z } from "zod";

const check = async (schema, value) => (await jsonSchema(schema)["~standard"].validate(value)).issues;
const TOO_MUCH = [{ message: "takes too much work to check against this schema" }];
const range = (length) => Array.from({ length }, (_, index) => index);

test("an issue points at the field", async () => {
  const schema = z.toJSONSchema(z.object({ lines: z.array(z.object({ "a/b": z.enum(["x"]), to: z.email() })) }));
  const line = { "a/b": "x", to: "ann@example.com" };
  expect(await check(schema, { lines: [line] })).toBeUndefined();
  expect(await check(schema, {})).toEqual([{ path: ["lines"], message: "is required" }]);
  expect(await check(schema, { lines: [{ ...line, "a/b": "y" }] })).toEqual([
    { path: ["lines", "0", "a/b"], message: 'must be one of ["x"]' },
  ]);
  expect(await check(schema, { lines: [{ ...line, to: "a..b@example.com" }] })).toMatchObject([
    { path: ["lines", "0", "to"] },
  ]);
});

test("each dialect has its own tuples, and an unknown one is refused", async () => {
  const old = { $schema: "http://json-schema.org/draft-07/schema#", items: [{ type: "string" }] };
  expect(await check(old, [1])).toHaveLength(1);
  expect(await check({ prefixItems: [{ type: "string" }] }, [1])).toHaveLength(1);
  expect(() => jsonSchema({ $schema: "https://example.com/mine" })).toThrow(/neither 2020-12/);
});

test("unevaluated keywords see what all the others have evaluated", async () => {
  const object = {
    unevaluatedProperties: false,
    $ref: "#/$defs/a",
    $defs: { a: { properties: { a: true } } },
    patternProperties: { "^b": true },
    dependentSchemas: { a: { properties: { c: true } } },
  };
  expect(await check(object, { a: 1, b: 1, c: 1 })).toBeUndefined();
  expect(await check(object, { b: 1, c: 1 })).toEqual([{ path: ["c"], message: "is not a known field" }]);
  const array = { unevaluatedItems: false, prefixItems: [true], anyOf: [{ prefixItems: [true, true] }] };
  expect(await check(array, [1, 2])).toBeUndefined();
  expect(await check(array, [1, 2, 3])).toHaveLength(1);
});

test("$async and inherited names let nothing through", async () => {
  expect(await check({ $async: true, type: "string" }, 1)).toHaveLength(1);
  expect(await check({ required: ["toString"] }, {})).toHaveLength(1);
});

test.each([
  ["characters", { description: "x".repeat(300_000) }],
  ["path", { properties: { ["k".repeat(150_000)]: { type: "string" } } }],
  ["values", { enum: range(20_000) }],
  ["nested", range(100).reduce((not) => ({ not }), {})],
])("a schema past the limit is refused at once: %s", (word, schema) => {
  expect(() => jsonSchema(schema)).toThrow(word);
});

test.each([
  ["a remote $ref", { $ref: "https://schemas.invalid/a.json" }],
  ["thousands of branches", { anyOf: range(4000).map((n) => ({ const: n })) }],
  ["a backreference", { pattern: "(a*)\\1" }],
  [
    "$refs that only name each other",
    { $ref: "#/$defs/a", $defs: { a: { $ref: "#/$defs/b" }, b: { $ref: "#/$defs/a" } } },
  ],
  [
    "many long chains of $refs",
    {
      allOf: range(1500).map((n) => ({ $ref: `#/d/${n}` })),
      d: [...range(1500).map((n) => ({ $ref: `#/d/${n + 1}` })), {}],
    },
  ],
])("%s does not compile", async (_, schema) => {
  await expect(check(schema, "a")).rejects.toMatchObject({ name: "SchemaError" });
});

test.each(["$defs", "default"])("2^60 paths through %s are given up", async (place) => {
  const twice = (n) => ({ allOf: range(2).map(() => ({ $ref: `#/${place}/${n + 1}` })) });
  const schema = { $ref: `#/${place}/0`, [place]: { ...range(60).map(twice), 60: { type: "number" } } };
  expect(await check(schema, 1)).toEqual(TOO_MUCH);
});

test("a cycle that consumes nothing is given up, and one that follows the data is fine", async () => {
  expect(await check({ allOf: [{ $ref: "#" }] }, 1)).toEqual(TOO_MUCH);
  expect(await check({ type: "array", items: { $ref: "#" } }, [[[]], []])).toBeUndefined();
});

test.each(["^(a+)+$", "^(a|a)*$", "^(a*)*b", "^(.*a){20}$"])("the pattern %s gets its verdict", async (pattern) => {
  const text = `${"a".repeat(200)}!`;
  expect(await check({ pattern }, text)).toEqual([{ path: [], message: `must match pattern "${pattern}"` }]);
  expect(await check({ patternProperties: { [pattern]: false } }, { [text]: 1 })).toBeUndefined();
});

test("a pattern that repeats nothing a billion times is given up", async () => {
  expect(await check({ pattern: "((a?){99999}){99999}" }, "a")).toEqual(TOO_MUCH);
});

test("patterns mean what they mean to JavaScript", async () => {
  const atom = fc.constantFrom("a", "b", ".", "[^a]", "\\d", "😀", "\\p{L}", "[\\]a]", "\\u0061");
  const times = fc.constantFrom("", "", "*", "+?", "?", "{2}", "{1,2}", "{2,}");
  const { pattern } = fc.letrec((tie) => ({
    piece: fc.oneof(
      { maxDepth: 3 },
      fc.tuple(atom, times).map((parts) => parts.join("")),
      fc.constantFrom("^", "$", "\\b", "|"),
      fc.tuple(fc.constantFrom("(", "(?:"), tie("pattern"), times).map(([open, inner, n]) => `${open}${inner})${n}`),
      fc.tuple(fc.constantFrom("=", "!", "<=", "<!"), tie("pattern")).map(([kind, inner]) => `(?${kind}${inner})`),
    ),
    pattern: fc.array(tie("piece"), { maxLength: 3 }).map((pieces) => pieces.join("")),
  }));
  const text = fc.string({ unit: fc.constantFrom("a", "b", "1", "😀"), maxLength: 5 });
  const agrees = fc.asyncProperty(pattern, text, async (inner, value) => {
    const source = `^(?:${inner})`;
    expect((await check({ pattern: source }, value)) === undefined).toBe(new RegExp(source, "u").test(value));
  });
  await fc.assert(agrees, { seed: 1, numRuns: 300 });
});

test("uniqueItems takes a large array, whatever the order of keys", async () => {
  const items = range(50_000).map((n) => ({ n, m: 0 }));
  expect(await check({ uniqueItems: true }, items)).toBeUndefined();
  expect(await check({ uniqueItems: true }, [...items, { m: 0, n: 7 }])).toMatchObject([{ message: /twice/ }]);
});
