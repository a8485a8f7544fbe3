import { isObject } from "../protocol/decode.ts";
import type { SendMessageRequest } from "../protocol/schema-requests.ts";
import type { Skill } from "./profile.ts";

/** A skill that may have a handler of its own, which is given an `H`. */
export interface RunnableSkill<H> extends Skill {
  /** What a caller needs for this skill, beside the agent's scopes. A skill with scopes must have its own `run`. */
  scopes?: readonly string[];
  /** Takes the place of the agent's `run` and `reply` for a task whose first message names this skill's `skillId`. */
  run?(task: H): unknown;
}

/** The skill with a handler that a new message selects: by its metadata, else the request's, else a data part. */
export function selectedSkill<S extends RunnableSkill<never>>(
  skills: readonly S[] | undefined,
  { message, metadata }: SendMessageRequest,
): S | undefined {
  if (!skills) return undefined;
  for (const place of [message.metadata, metadata, ...message.parts.map(({ data }) => data)]) {
    if (isObject(place) && typeof place.skillId === "string")
      return skills.find(({ id, run }) => run && id === place.skillId);
  }
  return undefined;
}
