import type { VNode } from "preact";
import type { JsonSchema } from "../../../client/index.ts";
import { isObject } from "../../../protocol/index.ts";
import { JsonView } from "../content/source.tsx";

interface Property {
  path: string;
  type: string;
  required: boolean;
  description?: string;
}

/** Such as `string`, `number[]` or `"red" | "blue"`. */
function typeOf(schema: unknown): string {
  if (!isObject(schema)) return "any";
  const choices = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(choices)) return choices.map(typeOf).join(" | ");
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if ("const" in schema) return JSON.stringify(schema.const);
  if (schema.type === "array")
    return typeOf(schema.items)
      .replace(/.* \| .*/, "($&)")
      .concat("[]");
  return [schema.$ref ?? schema.type ?? "any"]
    .flat()
    .filter((name) => typeof name === "string")
    .join(" | ");
}

/** Nested ones too, as `lines[].sku`. References are not followed. */
function propertiesOf(schema: unknown, prefix = ""): Property[] {
  if (!isObject(schema)) return [];
  if (schema.items) return propertiesOf(schema.items, `${prefix}[]`);
  return Object.entries(isObject(schema.properties) ? schema.properties : {}).flatMap(([name, inner]) => {
    const path = prefix ? `${prefix}.${name}` : name;
    const required = Array.isArray(schema.required) && schema.required.includes(name);
    const description = isObject(inner) && typeof inner.description === "string" ? inner.description : undefined;
    return [{ path, type: typeOf(inner), required, description }, ...propertiesOf(inner, path)];
  });
}

/** A JSON Schema's fields at a glance, above the whole of it. */
export function SchemaOutline({ schema, mediaTypes }: { schema: JsonSchema; mediaTypes: string[] }): VNode {
  const properties = propertiesOf(schema);
  return (
    <div class="schema">
      {properties.length === 0 && <code>{typeOf(schema)}</code>}
      {properties.map(({ path, type, required, description }) => (
        <div key={path} class="property">
          <code>
            {path}
            {required ? "" : "?"}
          </code>
          <span>
            <code class="type">{type}</code> <span class="muted small">{description}</span>
          </span>
        </div>
      ))}
      <details>
        <summary class="muted small">JSON Schema</summary>
        <pre class="muted">{mediaTypes.join("\n")}</pre>
        <JsonView value={schema} />
      </details>
    </div>
  );
}
