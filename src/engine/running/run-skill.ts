import { inWords, validate } from "../../agent/schemas.ts";
import { canonicalMode } from "../../agent/skill-modes.ts";
import type { RunnableSkill } from "../../agent/skills.ts";
import { PublicError } from "../core.ts";
import { restoreInput } from "../intake/kept-input.ts";
import { resultOf } from "./generators.ts";
import { Handle } from "./handle.ts";
import type { Run } from "./run.ts";

/** Calls a skill's handler with its input, and gives what is to become the artifact. */
export async function runSkill(run: Run, skill: RunnableSkill<Handle>): Promise<unknown> {
  const kept = run.record.skillTurn?.input;
  if (skill.input && !kept)
    throw new PublicError(`The skill ${skill.id} now takes an input, which this task was started without.`);
  const input = kept && (skill.input ? await restoreInput(kept, skill.input) : kept.value);
  if (!run.wake()) return undefined;
  const result = await resultOf(skill.run, skill.run?.(new Handle(run, input)));
  if (!skill.output || !run.wake()) return result;
  if (Symbol.asyncIterator in Object(result))
    throw new PublicError(`The skill ${skill.id} has an output schema, so it returns its output and cannot stream it.`);
  const checked = await validate(skill.output, result);
  // Not a PublicError: an issue may quote the output.
  if ("issues" in checked)
    throw new Error(`The output of the skill ${skill.id} is not valid: ${inWords(checked.issues)}`);
  if (checked.value === undefined) throw new Error(`The skill ${skill.id} returned no output`);
  return { data: checked.value, mediaType: canonicalMode(skill, "output") };
}
