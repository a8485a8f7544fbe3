/**
 * A value, recorded by how it differs from one that a replay has already. Nodes often return what they were given with one thing
 * added, such as `[...state.messages, answer]`, and to record all of that each time would store the square of the transcript.
 */
import type { Json } from "../../index.ts";
import { decode, encode, isRecord, mapValues } from "./values.ts";

/** New items, or the arguments of `slice` for old ones. */
type Piece = { add: Json[] } | { keep: [from: number, to?: number] };

export type Difference =
  | { is: Json }
  | { same: true }
  | { pieces: Piece[] }
  | { append: string }
  | { set: Record<string, Difference>; remove: string[] };

/** The characters of JSON below which a value is recorded whole. */
const SMALL = 256;

/** A small value is recorded whole, so that it does not depend on an earlier task, which may be deleted. */
export function recordValue(base: unknown, value: unknown, path: string): Difference {
  const whole = { is: encode(value, path) };
  const size = JSON.stringify(whole).length;
  if (size < SMALL) return whole;
  const short = differenceOf(base, value, path);
  return JSON.stringify(short).length < size ? short : whole;
}

export function differenceOf(base: unknown, value: unknown, path: string): Difference {
  if (Array.isArray(base) && Array.isArray(value)) return arrayDifference(base.map(textOf), value, path);
  if (isRecord(base) && isRecord(value)) {
    const fields = mapValues(value, (field, key) => differenceOf(fieldOf(base, key), field, `${path}.${key}`));
    const changed = Object.entries(fields).filter(([, difference]) => !("same" in difference));
    const remove = Object.keys(base).filter((key) => !Object.hasOwn(value, key));
    return changed.length + remove.length === 0 ? { same: true } : { set: Object.fromEntries(changed), remove };
  }
  if (base === value && base !== undefined) return { same: true };
  if (typeof base === "string" && typeof value === "string" && value.startsWith(base))
    return { append: value.slice(base.length) };
  const json = encode(value, path);
  return base !== undefined && textOf(base) === JSON.stringify(json) ? { same: true } : { is: json };
}

/** A node may be given what cannot be recorded, such as a channel's default. That is equal to nothing. */
export function textOf(value: unknown): string {
  try {
    return JSON.stringify(encode(value, ""));
  } catch {
    return "";
  }
}

export function fieldOf(value: unknown, key: string): unknown {
  return isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** Positions count from the end, and so still fit an array whose oldest items went with their task. */
function arrayDifference(old: readonly string[], items: readonly unknown[], path: string): Difference {
  const positions = new Map(old.map((text, index) => [text, index] as const).reverse());
  const runs: ({ add: Json[] } | { from: number; to: number })[] = [];
  for (const item of items) {
    const json = encode(item, path);
    const text = JSON.stringify(json);
    const from = positions.get(text);
    const last = runs.at(-1);
    if (last && "to" in last && old[last.to] === text) last.to++;
    else if (from !== undefined) runs.push({ from, to: from + 1 });
    else if (last && "add" in last) last.add.push(json);
    else runs.push({ add: [json] });
  }
  const [first] = runs;
  if (items.length === old.length && (!first || ("to" in first && first.to - first.from === old.length)))
    return { same: true };
  return {
    pieces: runs.map((run): Piece => {
      if ("add" in run) return run;
      const from = run.from && run.from - old.length;
      return { keep: run.to === old.length ? [from] : [from, run.to - old.length] };
    }),
  };
}

export function applyDifference(base: unknown, difference: Difference): unknown {
  if ("is" in difference) return decode(difference.is);
  if ("same" in difference) return base;
  if ("append" in difference) return (typeof base === "string" ? base : "") + difference.append;
  if ("pieces" in difference) {
    const old: unknown[] = Array.isArray(base) ? base : [];
    return difference.pieces.flatMap((piece) => ("add" in piece ? piece.add.map(decode) : old.slice(...piece.keep)));
  }
  const old = isRecord(base) ? base : {};
  const fields = { ...old, ...mapValues(difference.set, (field, key) => applyDifference(fieldOf(old, key), field)) };
  for (const key of difference.remove) delete fields[key];
  return fields;
}
