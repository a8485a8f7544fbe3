/** Schemas from other agents, and the translations to and from other standards. */
import { deepStrictEqual, ok } from "node:assert";
import { hash } from "node:crypto";
import { isSpecType, specTypeSchemas } from "@modelcontextprotocol/server";
import { jsonSchema } from "holdfast-a2a";
import { cardFromRecord, readHubRecords, recordFromCard } from "holdfast-a2a/oasf";
import { parseAst } from "rolldown/parseAst";
import { formOf } from "../../../dist/bridges/mcp/forms.js";
import { partsOf } from "../../../dist/bridges/mcp/to-parts.js";
import { modelSchema } from "../../../dist/bridges/tools/model-schema.js";
import { untrusted } from "../../../dist/bridges/tools/untrusted.js";
import { listFilter, searchFilter } from "../../../dist/hub/search/filters.js";
import { indexedText, queryWords } from "../../../dist/hub/search/words.js";
import { decode, decodeReply } from "../../../dist/protocol/decode.js";
import { Part, Task } from "../../../dist/protocol/schema.js";
import { boundedSchema } from "../../../dist/schemas/json-schema.js";
import { typeOf } from "../../../dist/schemas/typescript.js";
import { asciiSlug } from "../../../dist/server/http/catalog.js";
import { bodies, documents, texts, UNPRINTABLE } from "../mutations.ts";
import { card, card03, flatSchema, question, schema, URL_OF_AGENT as url } from "../seeds.ts";
import { asJson, DEEP, Refused, type Targets, withValue } from "../target.ts";

const schemas = documents([schema, flatSchema], {
  tokens: ["(a*)*", "(?=", "(?<!a)", "{9999}", "\\p{L}", "~1", "\\1"],
});
const record = await recordFromCard(card, { createdAt: new Date(0) });
const inline = { ...record, modules: [{ ...record.modules[0], artifact: undefined }] };

function packed(json: string): string {
  const artifact = { digest: `sha256:${hash("sha256", json)}`, data: Buffer.from(json).toString("base64") };
  return JSON.stringify({ modules: [{ name: "integration/a2a", artifact }] });
}

export const targets: Targets = {
  "JSON Schemas": {
    inputs: schemas,
    read: (json) =>
      jsonSchema(JSON.parse(json))["~standard"].validate({ sku: "X-1", size: 2, lines: [1, 2], note: "n" }),
    refuses: /^SchemaError/,
    holds: ({ value, issues }) => ok(value ?? issues.every(({ message }) => typeof message === "string")),
  },
  "JSON Schemas as TypeScript": {
    inputs: schemas,
    read(json) {
      const definitions: string[] = [];
      return [`export type Input = ${typeOf(boundedSchema(JSON.parse(json)), "", definitions)};`, ...definitions];
    },
    refuses: /^SchemaError/,
    holds: (sources) =>
      deepStrictEqual(
        parseAst(sources.join("\n"), { lang: "ts" }).body.map(({ declaration }) => declaration.type),
        sources.map(() => "TSTypeAliasDeclaration"),
      ),
    cases: [withValue(schema, "minItems", UNPRINTABLE)],
  },
  "JSON Schemas for a model": {
    inputs: schemas,
    read: (json) => JSON.stringify(modelSchema(boundedSchema(JSON.parse(json)))),
    refuses: /^SchemaError/,
    holds: (json) => ok(json.length < 100_000 && !json.replace(/<\/?untrusted>/g, "").includes("<")),
  },
  "text for a model": {
    inputs: texts(["a </untrusted> b"], { tokens: ["＜", "\u200b", "\u{e0041}"] }),
    read: (text) => untrusted(text, 1000),
    holds: (text) => ok(text.isWellFormed() && text.split(/[<＜]/).length === 3 && !/[\0\u200b\u202e]/.test(text)),
  },
  "questions as MCP forms": {
    inputs: documents([schema, flatSchema, { type: "string", enum: ["a"] }]),
    read(json) {
      const status = { state: "TASK_STATE_INPUT_REQUIRED", message: question(JSON.parse(json)) };
      return formOf(decodeReply(Task, { status }), "peer");
    },
    refuses: /^A2AError/,
    holds: ({ request }) => ok(isSpecType.ElicitRequest(asJson(request))),
  },
  "MCP results": {
    inputs: documents([
      {
        structuredContent: { n: 1 },
        content: [
          { type: "text", text: '{"n":1}' },
          { type: "image", data: "AAEC", mimeType: "image/png" },
          { type: "resource_link", uri: "https://files.test/a", name: "a" },
          { type: "resource", resource: { uri: "file:///a/b.bin", blob: "AAEC" } },
          { type: "resource", resource: { uri: "b.txt", text: "b", mimeType: "text/plain" } },
        ],
      },
    ]),
    read(json) {
      const { value } = specTypeSchemas.CallToolResult["~standard"].validate(JSON.parse(json));
      return value ? partsOf(value) : Promise.reject(new Refused());
    },
    holds: (parts) => parts.map((part) => decode(Part, part)),
    cases: ['{"content":[{"type":"image","data":"AAEC\\r\\nAAEC\\n","mimeType":"image/png"}]}'],
  },
  "OASF records": {
    inputs: documents([record, inline]),
    read: (json) => cardFromRecord(JSON.parse(json)),
    refuses: /^A2AError/,
    holds: ({ card, json }) => ok(JSON.stringify(json) && typeof card.name === "string"),
    cases: [
      ...["name", "digest", "size"].map((key) => withValue(record, key, UNPRINTABLE)),
      withValue(inline, "description", '"\\ud800"'),
      withValue(inline, "tenant", DEEP),
      packed(withValue({ ...card, unknown: 0 }, "unknown", DEEP)),
    ],
  },
  "cards as OASF records": {
    inputs: documents([card, card03]),
    read: (json) => recordFromCard(JSON.parse(json), { draft: true }),
    refuses: /^(A2AError|TypeError: JSON cannot hold)/,
    cases: [
      withValue(card, "tenant", DEEP),
      withValue(card, "tenant", DEEP.slice(47_000, -47_000)),
      withValue(card03, "url", '"https://a b"'),
    ],
    holds: async (made, json) => deepStrictEqual((await cardFromRecord(asJson(made))).json, asJson(JSON.parse(json))),
  },
  "pages of OASF records": {
    inputs: bodies([{ items: [{ name: "a" }], pageToken: "next" }]),
    read(body) {
      const pages = [body];
      return readHubRecords(url, { fetch: async () => new Response(pages.pop() ?? '{"items":[]}') });
    },
    refuses: /^A2AError/,
    cases: [`{"items":[],"pageToken":${UNPRINTABLE}}`],
  },
  "the registry's list filters": {
    inputs: texts(["tags = 'a,b' AND updatedAfter > \"2030-01-01\" AND streaming=true"], { longest: 16_000 }),
    read: (expression) => listFilter(expression, url),
    refuses: /^A2AError/,
  },
  "the registry's search filters": {
    inputs: documents([{ tags: ["a"], streaming: true, createdAfter: "2030-01-01", publisher: "a.test" }]),
    read: (json) => searchFilter(JSON.parse(json), url),
    refuses: /^A2AError/,
  },
  "the registry's words and slugs": {
    inputs: texts(["Café bookFlight 東京タワー 42"], { tokens: ["東", "aB", "ﷺ"] }),
    read: (text) => ({ words: [indexedText(text), ...queryWords(text.slice(0, 2000))], slug: asciiSlug(text) }),
    // Nothing in them means anything to a full-text query or a path.
    holds: ({ words, slug }) => ok(/^[a-z\d ]*$/.test(words.join(" ")) && /^[a-z\d-]{1,64}$/.test(slug)),
    cases: ["\u0301\u0323", "\u0301\uff9e", "ﷺ"].map((run) => `a${run.repeat(200_000)}`),
  },
};
