/** Ajv, made to pay for each thing that it does out of a budget, both when it compiles and when it checks. */

import type { StandardSchemaV1 } from "@standard-schema/spec";
import { _, Ajv, type ErrorObject, type KeywordCxt, type Options } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import { truncate } from "../protocol/characters.ts";
import { isObject } from "../protocol/decode.ts";
import type { Json, JsonObject } from "../protocol/shape.ts";
import { StepBudget } from "./budget.ts";
import { boundedPattern } from "./pattern.ts";

const STEPS = { compiling: 400_000, checking: 1_000_000, perCharacter: 30, most: 30_000_000 };
/** Ajv keeps an error for each branch that it has tried and not yet given up. */
const MAX_HELD_ERRORS = 100_000;
const LOOPS_OVER_DATA = /Properties$|Items$|Length$|^(items|contains|propertyNames)$/;

/** The keywords for which Ajv generates code, in the order in which it is to apply them. `unevaluated…` must be last. */
const KEYWORDS = [
  ...["$dynamicAnchor", "$dynamicRef", "$recursiveAnchor", "$recursiveRef", "$ref"],
  ...["not", "anyOf", "oneOf", "allOf", "if", "then", "else"],
  ...["maximum", "minimum", "exclusiveMaximum", "exclusiveMinimum", "multipleOf"],
  ...["maxLength", "minLength", "pattern"],
  ...["maxItems", "minItems", "additionalItems", "prefixItems", "items", "contains", "maxContains", "minContains"],
  ...["maxProperties", "minProperties", "required", "propertyNames", "additionalProperties", "dependencies"],
  ...["properties", "patternProperties", "dependentRequired", "dependentSchemas"],
  ...["unevaluatedItems", "unevaluatedProperties"],
];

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
function canonicalText(value: unknown, budget: StepBudget): string {
  const text = JSON.stringify(value, (_key, each: unknown) => {
    budget.spend(4 + breadth(each));
    return isObject(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each;
  });
  budget.spend(breadth(text));
  return text;
}

/** Replaces the keywords that compare values, since Ajv's compare each value with each other. */
function compareInLinearTime(ajv: Ajv, budget: StepBudget): void {
  function canonicalTexts(values: unknown[]): Set<string> {
    const texts = values.map((each) => canonicalText(each, budget));
    // V8 hashes a longer string by its length alone, so those are compared each with each.
    const long = texts.filter((text) => text.length > 16_383);
    for (const text of long) budget.spend(long.length * (text.length >> 10));
    return new Set(texts);
  }
  const isOneOf = (values: unknown[]): ((data: unknown) => boolean) => {
    budget.spend(250);
    const known = canonicalTexts(values);
    return (data) => known.has(canonicalText(data, budget));
  };
  const error = (words: string): { message: (cxt: { schema: unknown }) => string } => ({
    message: ({ schema }) => `${words} ${truncate(JSON.stringify(schema), 200)}`,
  });
  for (const keyword of ["const", "enum", "uniqueItems"]) ajv.removeKeyword(keyword);
  ajv.addKeyword({ keyword: "const", errors: false, error: error("must be"), compile: (value) => isOneOf([value]) });
  ajv.addKeyword({
    keyword: "enum",
    schemaType: "array",
    errors: false,
    error: error("must be one of"),
    compile: isOneOf,
  });
  ajv.addKeyword({
    keyword: "uniqueItems",
    type: "array",
    errors: false,
    error: { message: "must not have the same item twice" },
    compile: (isOn) => (items) => !isOn || canonicalTexts(items).size === items.length,
  });
}

/**
 * Replaces each keyword with one that charges the budget first. Keywords are metered, not subschemas, because a `$ref`
 * can make a schema of any part of the document.
 */
function meterKeywords(ajv: Ajv, budget: StepBudget): void {
  /** Called by the generated code, before each keyword. */
  function chargeCheck(steps: number, heldErrors: number, loopedOver: unknown, passes: number): void {
    if (heldErrors > MAX_HELD_ERRORS) budget.spend(Number.POSITIVE_INFINITY);
    // A `$ref` copies the errors that are held.
    budget.spend(steps + (heldErrors >> 3) + passes * breadth(loopedOver));
  }

  function meter({ keyword, gen, schema, data, it, errsCount }: KeywordCxt): void {
    const steps = 2 + (keyword.startsWith("dependen") ? canonicalText(schema, budget).length : breadth(schema));
    const evaluatedProperties = breadth(it.props);
    // Each error's code spells out the path to its keyword.
    budget.spend(steps * (4 + (it.errSchemaPath.length >> 6)) + evaluatedProperties);
    // Ajv nests the code for each subschema in that for the one before, and copies it at each level.
    if (typeof schema === "object") budget.spend(Object.keys(schema ?? {}).length ** 2 / 8);

    const charge = gen.scopeValue("keyword", { ref: chargeCheck });
    const loopedOver = LOOPS_OVER_DATA.test(keyword) ? data : null;
    const passes = keyword === "unevaluatedProperties" ? 1 + (evaluatedProperties >> 4) : 1;
    gen.code(_`${charge}(${steps + evaluatedProperties}, ${errsCount}, ${loopedOver}, ${passes})`);
  }

  for (const keyword of KEYWORDS) {
    const definition = ajv.getKeyword(keyword);
    if (typeof definition !== "object" || !("code" in definition)) continue;
    ajv.removeKeyword(keyword).addKeyword({
      ...definition,
      keyword,
      before: undefined,
      trackErrors: true,
      code(cxt, type) {
        meter(cxt);
        definition.code(cxt, type);
      },
    });
  }
}

/** Ajv's own resolver of URIs, which following a chain of `$ref`s calls at every link. */
function meteredUriResolver(budget: StepBudget): Options["uriResolver"] {
  const { uriResolver } = new Ajv(OPTIONS).opts;
  const charged = (uri: string): string => {
    budget.spend(4 + (uri.length >> 2));
    return uri;
  };
  return {
    ...uriResolver,
    parse: (uri) => uriResolver.parse(charged(uri)),
    resolve: (base, path) => uriResolver.resolve(charged(base), charged(path)),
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
  const validate = budget.run(STEPS.compiling, () => {
    const options: Options = {
      ...OPTIONS,
      uriResolver: meteredUriResolver(budget),
      code: { optimize: false, regExp: Object.assign(engine, { code: "boundedPattern" }) },
    };
    const ajv = isDraft07 ? new Ajv(options) : new Ajv2020(options);
    ajv.removeKeyword("id");
    meterKeywords(ajv, budget);
    compareInLinearTime(ajv, budget);
    // With `$async`, Ajv would give a promise, which passes for success.
    return ajv.compile({ ...schema, $async: false });
  });
  return (value) => {
    try {
      const steps = Math.min(STEPS.most, STEPS.checking + STEPS.perCharacter * JSON.stringify(value).length);
      if (budget.run(steps, () => validate(value))) return [];
      return (validate.errors ?? []).slice(-10).map(issueOf);
    } catch {
      // The budget ran out, or the stack did in a cycle of `$ref`s.
      return [{ message: "takes too much work to check against this schema" }];
    }
  };
}
