/** Calls the agent's code for a run: its `run`, or that of the skill which the task has selected. */
import { inWords, validate } from "../../agent/schemas.ts";
import { canonicalMode } from "../../agent/skill-modes.ts";
import type { AnySkill, RunnableSkill } from "../../agent/skills.ts";
import { copyJson } from "../../protocol/json.ts";
import { PublicError } from "../public-error.ts";
import { Mismatch } from "../run/mismatch.ts";
import { TURN_END } from "../run/statuses.ts";
import type { Verbs } from "../run/verbs.ts";
import { Handle } from "./handle.ts";
import { restoreInput } from "./stored-input.ts";

/** Gives what is to become the artifact. */
export function callHandler(verbs: Verbs): unknown {
  const { agent } = verbs.run.core;
  const id = verbs.run.record.skillTurn?.skill;
  if (id === undefined && agent.run) return resultOf(agent.run, agent.run(new Handle(verbs)));
  if (id === undefined) return verbs.endings.end("TASK_STATE_INPUT_REQUIRED", menuOf(agent.skills));
  const skill = agent.skills?.find((each) => each.run && each.id === id);
  if (!skill) throw new Mismatch(`The agent no longer has the skill ${id}, which the task was started with.`);
  if (skill.input && !verbs.run.record.skillTurn?.input)
    throw new Mismatch(`The skill ${id} now takes an input, which the task was started without.`);
  return callSkill(verbs, skill);
}

/** What an agent without `run` asks. */
function menuOf(skills: readonly AnySkill[] = []): string {
  const lines = skills.map(({ id, description }) => `- ${id}: ${description}`);
  return ["Which skill do you want? Answer with its id, followed by its input if it takes any.", ...lines].join("\n");
}

async function callSkill(verbs: Verbs, skill: RunnableSkill<Handle>): Promise<unknown> {
  const hasEnded = (): boolean => verbs.run.phase === "ended";
  const stored = verbs.run.record.skillTurn?.input;
  const input = stored && (skill.input ? await restoreInput(stored, skill.input) : copyJson(stored.value));
  if (hasEnded()) return undefined;
  const result = await resultOf(skill.run, skill.run?.(new Handle(verbs, { input, hasOutput: !!skill.output })));
  if (!skill.output || hasEnded() || result === TURN_END) return result;
  if (Symbol.asyncIterator in Object(result))
    throw new PublicError(`The skill ${skill.id} has an output schema, so it returns its output and cannot stream it.`);
  const checked = await validate(skill.output, result);
  // Not a PublicError: an issue may quote the output.
  if ("issues" in checked)
    throw new Error(`The output of the skill ${skill.id} is not valid: ${inWords(checked.issues)}`);
  if (checked.value === undefined) throw new Error(`The skill ${skill.id} returned no output`);
  return { data: checked.value, mediaType: canonicalMode(skill, "output") };
}

/**
 * What a handler gave. If the handler is itself a generator, what it returns is its last chunk. What another generator
 * returns is not, since that is often a summary of what it has yielded.
 */
function resultOf(handler: unknown, given: unknown): unknown {
  const isGenerator = Object(handler)[Symbol.toStringTag] === "AsyncGeneratorFunction";
  return isGenerator ? withLast(given as AsyncGenerator<unknown, unknown>) : given;
}

async function* withLast(chunks: AsyncGenerator<unknown, unknown>): AsyncGenerator<unknown> {
  const last = yield* chunks;
  if (last !== undefined && last !== TURN_END) yield last;
}
