/** The rules for the fields of any object on the wire, which the checks of cards and of replies share. */
import type { MessageShape, Shape } from "../../protocol/shape.ts";

/** Is told each thing that is wrong. It breaks the specification unless it is a warning. */
export type ReportProblem = (
  field: string,
  section: string,
  problem: string,
  fix: string,
  severity?: "warning",
) => void;

export interface FieldsCheck {
  readonly path: string;
  /** Of the specification: where this object is defined. */
  readonly section: string;
  readonly report: ReportProblem;
  /** What to do about a field that A2A does not have. */
  fixUnknown(key: string): string;
  /** Checks the value of a field that is set. */
  visit(shape: Shape, value: unknown, path: string, name: string): void;
}

export const at = (path: string, name: string): string => (path ? `${path}.${name}` : name);

/** Checks the names of the fields, and that one kind is chosen. Gives those that are set, by their proper names. */
export function checkFields(
  shape: MessageShape,
  object: Record<string, unknown>,
  { path, section, report, fixUnknown, visit }: FieldsCheck,
): Map<string, unknown> {
  const given = new Map<string, unknown>();
  for (const [key, value] of Object.entries(object)) {
    const field = shape.byName.get(key);
    if (field === undefined) report(at(path, key), section, "A2A 1.0 has no such field", fixUnknown(key), "warning");
    else if (value !== undefined && (value !== null || field.shape.kind === "value")) {
      if (key !== field.name) report(at(path, key), "5.5", "It is not in camelCase", `Name it ${field.name}`);
      given.set(field.name, value);
      visit(field.shape, value, at(path, field.name), field.name);
    }
  }
  const choices = shape.choices.map(({ name }) => name);
  const chosen = choices.filter((name) => given.has(name)).length;
  const hasNullBeside = chosen === 2 && given.get("data") === null;
  if (choices.length > 0 && chosen !== 1 && !hasNullBeside)
    report(path, section, "It does not have exactly one kind", `Set one of ${choices.join(", ")}`);
  return given;
}

/** `given` is what `checkFields` gave. A field that is missing is reported under `section`. */
export function checkRequired(
  shape: MessageShape,
  given: ReadonlyMap<string, unknown>,
  { path, section, report }: Pick<FieldsCheck, "path" | "section" | "report">,
): void {
  for (const { name } of shape.required) {
    const value = given.get(name);
    if (value === undefined) report(at(path, name), section, "It is required", `Add ${name}`);
    else if (value === "" || (Array.isArray(value) && value.length === 0))
      report(at(path, name), "5.7", "It is required, but empty", "Fill it in");
  }
}
