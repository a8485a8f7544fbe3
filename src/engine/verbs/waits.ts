import { type StepContext, TimeoutError, type WaitOptions } from "../../agent/durable-task.ts";
import { toParts } from "../../protocol/content.ts";
import { type Duration, toMilliseconds } from "../../protocol/duration.ts";
import { copyJson } from "../../protocol/json.ts";
import type { Wait } from "../../tasks/entries.ts";
import type { Awaited } from "../run/open-waits.ts";
import type { Interest } from "../run/pending-work.ts";
import type { Replay } from "../run/replay.ts";
import { keyedStep } from "./step.ts";

/** The path under an agent's address at which callbacks arrive, followed by the task's id and the wait's token. */
export const CALLBACK_PATH = "/callbacks/";

/** The instant that is `timeout` from now. */
export function untilOf(replay: Replay, timeout: Duration | undefined, what: string): number | undefined {
  return timeout === undefined ? undefined : replay.run.core.clock.now() + toMilliseconds(timeout, what);
}

export function sleep(replay: Replay, time: Duration | Date): Promise<void> {
  const until = time instanceof Date ? time.getTime() : untilOf(replay, time, "The time to sleep");
  if (!Number.isFinite(until)) throw new TypeError("task.sleep takes a duration or a valid Date");
  return replay.wait({ wait: { key: replay.keys.next("sleep"), until } }).then(() => {});
}

export function waitFor(
  replay: Replay,
  interest: Interest,
  name: string,
  { timeout, callback, auth }: WaitOptions = {},
): Promise<unknown> {
  if (typeof name !== "string") throw new TypeError("task.waitFor takes the name of what it waits for");
  const { run, journal } = replay;
  const { core, record } = run;
  const key = replay.keys.next(`waitFor:${name}`);
  const token = callback || typeof auth === "function" ? crypto.randomUUID() : undefined;
  const urlOf = (wait: Wait | undefined): string => `${core.url()}${CALLBACK_PATH}${record.id}/${wait?.token}`;
  const show: Awaited["show"] = (wait) => ({
    state: "TASK_STATE_AUTH_REQUIRED",
    parts: toParts(typeof auth === "function" ? auth(urlOf(wait)) : auth),
  });
  const wait: Wait = {
    key,
    name,
    token,
    until: untilOf(replay, timeout, "The timeout of waitFor"),
    auth: auth ? true : undefined,
  };
  const announce = async (step: StepContext): Promise<void> => {
    // The URL has to work from the moment that anyone knows it.
    if (!journal.waits.has(key)) await run.committed();
    if (run.phase !== "ended") await callback?.(urlOf(journal.waits.get(key)), step);
  };
  // Side by side, since the callback may be recorded before the step that asked for it.
  return Promise.all([
    replay.wait({ wait, interest, show: auth ? show : undefined }),
    callback && keyedStep(replay, `${key}/callback`, announce),
  ]).then(([outcome]) => {
    if (outcome.expired) throw new TimeoutError(`${JSON.stringify(name)} did not arrive in time`);
    return copyJson(outcome.value);
  });
}
