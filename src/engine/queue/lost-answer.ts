import { backOff } from "../../system/clock.ts";
import { beginWith, sizeOf } from "../../tasks/log.ts";
import type { Write } from "../../tasks/transitions.ts";
import type { Core } from "../core.ts";

/** The fence of a write that took a task, if it landed although its answer was lost, and nobody has taken the task since. */
export async function fenceAfter(
  { store, clock, lease }: Core,
  write: Write,
  stopped: () => boolean,
): Promise<number | undefined> {
  const { taskId = "", ifFence = 0, ifPosition = 0, append = [] } = write.change;
  const range = { after: ifPosition, rows: append.length, size: sizeOf(write) };
  const lapsesAt = clock.now() + lease;
  for (let failures = 0; clock.now() < lapsesAt && !stopped(); failures++) {
    try {
      const page = await store.read(taskId, range);
      return page?.head.fence === ifFence + 1 && beginWith(page.rows, write) ? page.head.fence : undefined;
    } catch {
      await backOff(clock, failures);
    }
  }
  return undefined;
}
