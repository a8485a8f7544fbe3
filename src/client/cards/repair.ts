import { isObject } from "../../protocol/decode.ts";
import type { Shape } from "../../protocol/shape.ts";

/**
 * `input` with the slips of hand-written cards mended: a number for text, `"true"`, one item for a list. Whatever else
 * has the wrong type is left out, so that one odd field does not cost the whole card.
 * @param keepsIndexes Leaves an empty item in the card's own lists instead, so that indexes stay true.
 */
export function repair(shape: Shape, input: unknown, keepsIndexes = false): unknown {
  if (input === null || input === undefined) return undefined;
  if (shape.kind === "list")
    return [input].flat().flatMap((item) => repair(shape.item, item) ?? (keepsIndexes ? empty(shape.item) : []));
  if (shape.kind === "string") return typeof input === "object" ? undefined : String(input);
  if (shape.kind === "bool") return input === true || input === "true";
  if (!isObject(input)) return undefined;
  if (shape.kind === "map")
    return Object.fromEntries(
      Object.entries(input).map(([key, item]) => [key, repair(shape.item, item) ?? empty(shape.item)]),
    );
  if (shape.kind !== "message") return input;
  const output: Record<string, unknown> = {};
  for (const [key, field] of shape.byName) {
    const isTaken = field.presence === "choice" && shape.choices.some(({ name }) => output[name] !== undefined);
    if (!isTaken) output[field.name] ??= repair(field.shape, input[key], keepsIndexes);
  }
  return output;
}

/** A map's key, such as a scope or a scheme's name, means something whatever its value. */
const empty = ({ kind }: Shape): unknown => (kind === "string" ? "" : {});
