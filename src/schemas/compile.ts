/** Ajv, made to pay for each thing that it does out of a budget, both when it compiles and when it checks. */

import type { StandardSchemaV1 } from "@standard-schema/spec";
import { _, Ajv, type ErrorObject, type KeywordCxt, Name, type Options } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import { truncate } from "../protocol/characters.ts";
import { isObject } from "../protocol/decode.ts";
import type { Json, JsonObject } from "../protocol/shape.ts";
import { StepBudget } from "./budget.ts";
import { boundedPattern } from "./pattern.ts";

const STEPS = { compiling: 400_000, checking: 1_000_000, perCharacter: 30, most: 30_000_000 };
/** Ajv keeps an error for each branch that it has tried and not yet given up. */
const HELD_ERRORS = 100_000;
const LOOPING = /Properties$|Items$|Length$|^(items|contains|propertyNames)$/;

const OPTIONS: Options = {
  strict: false,
  logger: false,
  meta: false,
  validateSchema: false,
  validateFormats: false,
  inlineRefs: false,
  ownProperties: true,
  multipleOfPrecision: 9,
  loopRequired: 8,
};

/** What one pass over a value costs, without its children. */
function breadth(value: unknown): number {
  if (typeof value === "string") return value.length >> 4;
  if (Array.isArray(value)) return value.length;
  return isObject(value) ? Object.keys(value).reduce((sum, key) => sum + 4 + breadth(key), 0) : 0;
}

/** Text that is the same for equal values, so that a Set can stand in for comparing each with each. */
function identity(value: unknown, budget: StepBudget): string {
  const text = JSON.stringify(value, (_key, each: unknown) => {
    budget.spend(4 + breadth(each));
    return isObject(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each;
  });
  budget.spend(breadth(text));
  return text;
}

function compareInLinearTime(ajv: Ajv, budget: StepBudget): void {
  function identities(values: unknown[]): Set<string> {
    const texts = values.map((each) => identity(each, budget));
    // V8 hashes a longer string by its length alone, so those are compared each with each.
    const long = texts.filter((text) => text.length > 16_383);
    for (const text of long) budget.spend(long.length * (text.length >> 10));
    return new Set(texts);
  }
  const among = (values: unknown[]): ((data: unknown) => boolean) => {
    budget.spend(250);
    const known = identities(values);
    return (data) => known.has(identity(data, budget));
  };
  const error = (words: string): { message: (cxt: { schema: unknown }) => string } => ({
    message: ({ schema }) => `${words} ${truncate(JSON.stringify(schema), 200)}`,
  });
  for (const keyword of ["const", "enum", "uniqueItems"]) ajv.removeKeyword(keyword);
  ajv.addKeyword({ keyword: "const", errors: false, error: error("must be"), compile: (value) => among([value]) });
  ajv.addKeyword({
    keyword: "enum",
    schemaType: "array",
    errors: false,
    error: error("must be one of"),
    compile: among,
  });
  ajv.addKeyword({
    keyword: "uniqueItems",
    type: "array",
    errors: false,
    error: { message: "must not have the same item twice" },
    compile: (isOn) => (items) => !isOn || identities(items).size === items.length,
  });
}

/** Keywords are metered, not subschemas, because a `$ref` can make a schema of any part of the document. */
function meter(ajv: Ajv, budget: StepBudget): void {
  function charge(steps: number, errors: number, looped?: unknown, times = 1): void {
    // A `$ref` copies the errors that are held.
    budget.spend(errors > HELD_ERRORS ? Number.POSITIVE_INFINITY : steps + (errors >> 3) + times * breadth(looped));
  }
  for (const keyword of Object.keys(ajv.RULES.all)) {
    const definition = ajv.getKeyword(keyword);
    if (typeof definition !== "object" || !("code" in definition)) continue;
    const { code } = definition;
    definition.code = (cxt: KeywordCxt, type?: string): void => {
      const { gen, schema, data, it } = cxt;
      const steps = 2 + (keyword.startsWith("dependen") ? identity(schema, budget).length : breadth(schema));
      const known = breadth(it.props);
      const times = keyword === "unevaluatedProperties" ? 1 + (known >> 4) : 1;
      // Each error's code spells out the path to its keyword.
      budget.spend(steps * (4 + (it.errSchemaPath.length >> 6)) + known);
      // Ajv nests the code for each subschema in that for the one before, and copies it at each level.
      if (typeof schema === "object") budget.spend(Object.keys(schema ?? {}).length ** 2 / 8);
      const fn = gen.scopeValue("func", { ref: charge });
      const looped = LOOPING.test(keyword) ? data : null;
      gen.code(_`${fn}(${steps + known}, ${new Name("errors")}, ${looped}, ${times})`);
      code.call(definition, cxt, type);
    };
  }
  const uris = ajv.opts.uriResolver;
  const paid = (uri: string): string => {
    budget.spend(4 + (uri.length >> 2));
    return uri;
  };
  ajv.opts.uriResolver = {
    ...uris,
    parse: (uri) => uris.parse(paid(uri)),
    resolve: (base, path) => uris.resolve(paid(base), paid(path)),
  };
}

function issueOf({ instancePath, params, message = "is not valid" }: ErrorObject): StandardSchemaV1.Issue {
  const path = instancePath.split("/").slice(1);
  const keys = path.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  if (params.missingProperty !== undefined) return { path: [...keys, params.missingProperty], message: "is required" };
  const extra = params.additionalProperty ?? params.unevaluatedProperty;
  return extra === undefined
    ? { path: keys, message: truncate(message, 500) }
    : { path: [...keys, extra], message: "is not a known field" };
}

export type Check = (value: Json) => StandardSchemaV1.Issue[];

export function compile(schema: JsonObject, isDraft07: boolean): Check {
  const budget = new StepBudget();
  // Ajv tells patterns apart by their text.
  const engine = (source: string): { test(text: string): boolean; toString(): string } => ({
    ...boundedPattern(source, budget),
    toString: () => source,
  });
  const options = { ...OPTIONS, code: { optimize: false, regExp: Object.assign(engine, { code: "boundedPattern" }) } };
  const ajv = isDraft07 ? new Ajv(options) : new Ajv2020(options);
  ajv.removeKeyword("id");
  compareInLinearTime(ajv, budget);
  meter(ajv, budget);
  // With `$async`, Ajv would give a promise, which passes for success.
  const validate = budget.within(STEPS.compiling, () => ajv.compile({ ...schema, $async: false }));
  return (value) => {
    try {
      const steps = Math.min(STEPS.most, STEPS.checking + STEPS.perCharacter * JSON.stringify(value).length);
      return budget.within(steps, () => validate(value)) ? [] : (validate.errors ?? []).slice(-10).map(issueOf);
    } catch {
      // The budget ran out, or the stack did in a cycle of `$ref`s.
      return [{ message: "takes too much work to check against this schema" }];
    }
  };
}
