/** The vocabulary in which each object's two spellings are paired, once for both directions. */
import { isObject } from "../../protocol/decode.ts";

export type Fields = Record<string, unknown>;

/** `up` goes from 0.3 to 1.0, and `down` back. What is malformed passes, for validation to refuse. */
export interface Mapping {
  up(old: unknown): unknown;
  down(current: unknown): unknown;
}

const asIs = (value: unknown): unknown => value;
export const same: Mapping = { up: asIs, down: asIs };

/** A mapping between two objects, written by hand. */
export function between(up: (old: Fields) => unknown, down: (current: Fields) => unknown): Mapping {
  return {
    up: (old) => (isObject(old) ? up(old) : old),
    down: (current) => (isObject(current) ? down(current) : current),
  };
}

export function fieldsOf(value: unknown): Fields {
  return isObject(value) ? value : {};
}

/**
 * An object, by the 1.0 names of its fields. A field that 0.3 calls otherwise comes with that name. Fields that are not
 * listed are left out, since some readers refuse what they do not know. `added` gives the fields that only 0.3 has.
 */
export function object(
  declared: Record<string, Mapping | [oldName: string, Mapping]>,
  added: (current: Fields) => Fields = () => ({}),
): Mapping {
  const fields = Object.entries(declared).map(([name, given]) => {
    const [oldName, mapping] = Array.isArray(given) ? given : [name, given];
    return { name, oldName, mapping };
  });
  return between(
    (old) => {
      const current: Fields = {};
      for (const { name, oldName, mapping } of fields) {
        if (old[oldName] != null) current[name] = mapping.up(old[oldName]);
      }
      return current;
    },
    (current) => {
      const old = added(current);
      for (const { name, oldName, mapping } of fields) {
        if (current[name] != null) old[oldName] = mapping.down(current[name]);
      }
      return old;
    },
  );
}

export function list(item: Mapping): Mapping {
  return {
    up: (old) => (Array.isArray(old) ? old.map(item.up) : old),
    down: (current) => (Array.isArray(current) ? current.map(item.down) : current),
  };
}

export function map(item: Mapping): Mapping {
  const each = (convert: Mapping["up"]) => (all: Fields) =>
    Object.fromEntries(Object.entries(all).map(([key, value]) => [key, convert(value)]));
  return between(each(item.up), each(item.down));
}

/** An enum, by those of its 1.0 names that 0.3 spells otherwise. */
export function renamed(names: Record<string, string>): Mapping {
  const downs = new Map<unknown, string>(Object.entries(names));
  const ups = new Map<unknown, string>(Object.entries(names).map(([name, oldName]) => [oldName, name]));
  return { up: (old) => ups.get(old) ?? old, down: (current) => downs.get(current) ?? current };
}
