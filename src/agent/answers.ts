import type { StandardSchemaV1 } from "@standard-schema/spec";
import { textOf } from "../protocol/content.ts";
import type { Message } from "../protocol/schema.ts";

const YES_OR_NO = new Map([
  ...["yes", "y", "true", "ok", "okay", "approve", "approved"].map((word) => [word, true] as const),
  ...["no", "n", "false", "deny", "denied", "decline", "declined", "reject", "rejected"].map(
    (word) => [word, false] as const,
  ),
]);

function pathOf(issue: StandardSchemaV1.Issue): string[] {
  return (issue.path ?? []).map((step) => String(typeof step === "object" ? step.key : step));
}

/** What typed text may stand for, most exact first. */
function readingsOf(text: string): unknown[] {
  const word = YES_OR_NO.get(text.trim().toLowerCase().replace(/[.!]$/, ""));
  const readings: unknown[] = [text];
  if (word !== undefined) readings.push(word);
  try {
    readings.push(JSON.parse(text));
  } catch {
    // It is only text.
  }
  return readings;
}

/**
 * The value of an answer under `schema`: its data part, or else its text, read as it is, as yes or no, or as JSON.
 * Where the schema is an object with one required field, the text may be that field alone.
 */
export async function readAnswer(
  schema: StandardSchemaV1,
  message: Message,
): Promise<{ value: unknown } | { problem: string }> {
  const { validate } = schema["~standard"];
  const data = message.parts.find((part) => part.data !== undefined);
  const candidates = data ? [data.data] : readingsOf(textOf(message));
  if (!data && !candidates.some((reading) => typeof reading === "object")) {
    const missing = ((await validate({})).issues ?? []).map(pathOf);
    const [field, ...deeper] = missing.length === 1 ? (missing[0] ?? []) : [];
    if (field !== undefined && deeper.length === 0)
      candidates.push(...candidates.map((reading) => ({ [field]: reading })));
  }
  let issues: readonly StandardSchemaV1.Issue[] = [];
  for (const candidate of candidates) {
    const result = await validate(candidate);
    if (!result.issues) return { value: result.value };
    issues = result.issues;
  }
  const sentences = issues
    .slice(0, 10)
    .map((issue) => [pathOf(issue).join("."), issue.message].filter(Boolean).join(": "));
  return { problem: sentences.join("; ") };
}
