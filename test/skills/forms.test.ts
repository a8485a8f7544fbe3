import fc from "fast-check";
import { errorsByField, fieldFor, readForm } from "holdfast-a2a/forms";
import { expect, test } from "vitest";
import { z } from "zod";

const formOf = (schema, value?) => fieldFor(schema, schema, value);
const kindsOf = (field) => Object.fromEntries([...field.members].map(([name, { kind }]) => [name, kind]));
const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const objectOf = (properties) => ({ type: "object", properties, required: Object.keys(properties) });

test("each kind of schema gets its control, and JSON where there is none", () => {
  const schema = z.object({
    text: z.string().nullable(),
    count: z.int(),
    flag: z.boolean(),
    size: z.union([z.literal("s"), z.literal("m")]),
    either: z.union([z.string(), z.number()]),
    tags: z.array(z.string()),
    record: z.record(z.string(), z.number()),
    pair: z.tuple([z.string(), z.number()]),
  });
  expect(kindsOf(formOf(z.toJSONSchema(schema)))).toEqual({
    ...{ text: "string", count: "integer", flag: "choice", size: "choice" },
    ...{ either: "union", tags: "list", record: "json", pair: "json" },
  });
});

test("references and allOf are followed, defaults fill in, and what is optional is left out", () => {
  const schema = {
    $defs: { "a/b": { type: "object", properties: { n: { type: "number", default: 0 }, next: { $ref: "#" } } } },
    allOf: [{ $ref: "#/$defs/a~1b" }, objectOf({ on: { type: "boolean", default: false }, tag: { const: "x" } })],
  };
  expect(readForm(formOf(schema))).toMatchObject({ errors: [] });
  expect(readForm(formOf(schema)).value).toEqual({ n: 0, on: false, tag: "x" });
});

test("any value, fitting or not, comes out of a form as it went in", () => {
  const item = z.object({ a: z.string().optional(), b: z.array(z.number()).optional(), c: z.boolean().nullish() });
  const schema = z.toJSONSchema(z.union([item, z.array(item), z.string()]));
  const leaf = fc.constantFrom("", " ", "x", 0, 1.5, true, null, [], [1], ["y"], {});
  const object = fc.dictionary(fc.constantFrom("a", "b", "c", "other"), leaf, { noNullPrototype: true });
  const property = fc.property(fc.oneof(leaf, object, fc.array(object)), (value) => {
    expect(readForm(formOf(schema, value)).value).toEqual(value);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each([
  ["refers to itself", { $ref: "#" }],
  ["fans out through allOf", { allOf: many(50, () => ({ $ref: "#" })) }],
  ["fans out through properties", objectOf(Object.fromEntries(many(50, (index) => [index, { $ref: "#" }])))],
  ["is its own alternative", { anyOf: many(50, () => ({ $ref: "#" })) }],
  ["requires itself", objectOf({ again: { $ref: "#" } })],
  ["lists 100,000 values", { enum: many(100_000, String) }],
  ["has a vast default", { type: "array", items: { $ref: "#" }, default: many(300, () => many(300, () => [])) }],
  ["has a slow pattern", { type: "string", pattern: "^(a+)+$", default: `${"a".repeat(99)}!` }],
  ["has a broken reference", { $ref: "#/%" }],
  ["has keywords of the wrong type", { type: 5, properties: "x", required: 1, enum: {}, anyOf: [null], items: 2 }],
])("a schema that %s makes a small form", (_, schema) => {
  expect(readForm(formOf(schema)).pointers.size).toBeLessThan(20);
});

test("an agent's error goes to its field, or the nearest that holds it", () => {
  const { pointers } = readForm(formOf(objectOf({ "a/b": { type: "string" }, map: { type: "object" } })));
  const errors = ["/a~1b", "/map/k", "/gone", "no pointer"].map((at) => ({ instanceLocation: at, error: "Wrong" }));
  expect(Object.fromEntries(errorsByField(errors, pointers))).toEqual({
    "/a~1b": "Wrong",
    "/map": "/k: Wrong",
    "": "/gone: Wrong\nno pointer: Wrong",
  });
});
