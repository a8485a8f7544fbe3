import type { Version } from "./ledger.ts";
import type { Traffic } from "./traffic.ts";
import { until } from "./until.ts";

const APPROVALS = 5;

/**
 * Rolls the fleet to a version. Beside whatever else is under way, some tasks ask before the first replica is replaced, and are
 * answered after the last. After a rollback no code matches those, so it is over once they say that they are held.
 */
export async function deploy(traffic: Traffic, version: Version): Promise<void> {
  const { fleet, signal } = traffic.setting;
  let asking = 0;
  let isRolled = false;
  const beforeAnswer = () => {
    asking++;
    return until(() => isRolled, signal);
  };
  const jobs = Array.from({ length: APPROVALS }, () =>
    traffic.send({ kind: "ask", caller: "approver", beforeAnswer }, { hasWebhook: true }),
  );
  const open = () => jobs.filter((job) => traffic.unfinished.has(job));
  await until(() => asking >= open().length, signal);
  await fleet.roll(version);
  isRolled = true;
  await until(() => open().every((job) => version === "old" && job.wasHeld), signal);
  if (version === "old" && !jobs.every((job) => job.wasHeld))
    traffic.errors.push("a task that had been patched was not held after the rollback");
}
