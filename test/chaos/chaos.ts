import { setMaxListeners } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isTerminal, type Task } from "holdfast-a2a";
import { runSql, startPostgres } from "../support/postgres.ts";
import { seeded } from "../support/seeded.ts";
import { type Job, optionsOf, persist, type Setting } from "./caller.ts";
import { inflictFaults, type Plan } from "./faults.ts";
import { Fleet } from "./fleet.ts";
import { readLedger } from "./ledger.ts";
import { startReceiver } from "./receiver.ts";
import { Traffic } from "./traffic.ts";
import { audit, judge } from "./verdict.ts";

const WEBHOOK_PATIENCE = 15_000;

/**
 * Drives tasks through three replicas under faults. Gives its counts, and every broken promise.
 * @param signal Ends the run. What has not finished by then is reported.
 */
export async function runChaos(plan: Plan, signal: AbortSignal) {
  const folder = mkdtempSync(join(tmpdir(), "holdfast-chaos-"));
  const files = { ledger: join(folder, "ledger"), gate: join(folder, "gate") };
  for (const file of Object.values(files)) writeFileSync(file, "");
  const postgres = await startPostgres();
  const receiver = await startReceiver();
  const fleet = new Fleet(postgres, files, signal);
  setMaxListeners(0, signal);
  try {
    const setting = { fleet, random: seeded(`callers ${plan.seed}`), signal };
    const traffic = new Traffic(setting, seeded(`tasks ${plan.seed}`), receiver.origin);
    const faults = await inflictFaults(plan, traffic, files.gate);
    const { jobs } = traffic;

    const posted = ({ webhook }: Job) => (webhook ? receiver.taskAt(webhook) : undefined);
    const told = (job: Job) => !job.webhook || isTerminal(posted(job)?.status.state ?? "TASK_STATE_WORKING");
    for (let waited = 0; waited < WEBHOOK_PATIENCE && !jobs.every(told); waited += 100) await sleep(100);
    const stored = await readBack(jobs, { ...setting, signal: AbortSignal.timeout(60_000) });
    const [{ rows }] = await runSql(postgres.url, "SELECT count(*)::integer AS rows FROM holdfast_heads");

    const { deeds, poisoned, violations, counts } = audit(readLedger(files.ledger));
    violations.push(...traffic.errors);
    for (const { pid, output } of fleet.deaths)
      if (!poisoned.has(pid)) violations.push(`a replica died by itself: ${output}`);
    if (rows !== jobs.length) violations.push(`${jobs.length} messages made ${rows} tasks`);
    for (const job of jobs) {
      for (const fault of judge(job, stored.get(job), posted(job), deeds.get(job.job))) {
        violations.push(`job ${job.job} (${job.kind}) ${fault}`);
      }
    }
    const sort = ({ kind }: Job) => (["plain", "poison", "flood"].includes(kind) ? kind : "durable");
    return {
      counts: {
        tasks: jobs.length,
        faults: tally(faults),
        ends: tally(jobs.map((job) => `${sort(job)} ${stored.get(job)?.status.state}`)),
        replicas: fleet.counts,
        held: jobs.filter(({ wasHeld }) => wasHeld).length,
        refusedAtFirst: tally(jobs.filter(({ refused }) => refused.has("message")).map(sort)),
        ...counts,
        webhooks: { tasks: jobs.filter((job) => job.webhook).length, ...receiver.counts },
      },
      violations,
    };
  } finally {
    await fleet.close();
    receiver.close();
    await postgres.close();
    rmSync(folder, { recursive: true });
  }
}

async function readBack(jobs: readonly Job[], setting: Setting) {
  const stored = new Map<Job, Task | undefined>();
  const unread = jobs.values();
  const reader = async () => {
    for (const job of unread) {
      const [id = ""] = job.acknowledged;
      const read = persist(setting, job, "read", (client) => client.getTask({ id }, optionsOf(setting, job)));
      stored.set(job, await read.catch(() => undefined));
    }
  };
  await Promise.all(Array.from({ length: 32 }, reader));
  return stored;
}

function tally(names: readonly string[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const name of names.toSorted()) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}
