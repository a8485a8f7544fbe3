import fc from "fast-check";

const text = fc.oneof(fc.string({ unit: "binary" }), fc.string({ minLength: 120, maxLength: 140 }));
// The official codec assigns keys, so it cannot carry this one.
const key = fc.string().filter((name) => name !== "__proto__");
const mapOf = (item) => fc.dictionary(key, item, { maxKeys: 3, noNullPrototype: true });
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(fc.constant(null), fc.boolean(), text, fc.double({ noNaN: true, noDefaultInfinity: true })),
    fc.array(tie("json"), { maxLength: 3 }),
    mapOf(tie("json")),
  ),
}));
const SCALARS = {
  string: text,
  id: text,
  bool: fc.boolean(),
  int32: fc.oneof(fc.constant(0), fc.integer()),
  bytes: fc.uint8Array().map((bytes) => Buffer.from(bytes).toString("base64")),
  timestamp: fc.integer({ min: 0, max: 253e12 }).map((time) => new Date(time).toISOString()),
  struct: mapOf(json),
  // The official `fromJSON` reads `data: null` as no content.
  value: json.filter((value) => value !== null),
};

/** Any value of a shape. */
export function arbitrary(shape) {
  if (shape.kind === "enum") return fc.constantFrom(...shape.names);
  if (shape.kind === "list") return fc.array(arbitrary(shape.item), { maxLength: 2 });
  if (shape.kind === "map") return mapOf(arbitrary(shape.item));
  if (shape.kind !== "message") return SCALARS[shape.kind];
  const record = (fields, constraints) =>
    fc.record(Object.fromEntries(fields.map((field) => [field.name, arbitrary(field.shape)])), constraints);
  const others = shape.fields.filter((field) => field.presence !== "choice");
  const chosen =
    shape.choices.length > 0 ? fc.oneof(...shape.choices.map((field) => record([field]))) : fc.constant({});
  return fc.tuple(record(others, { requiredKeys: [] }), chosen).map(([some, one]) => ({ ...some, ...one }));
}
