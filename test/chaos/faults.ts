// The course of a run: waves of tasks, with one fault in the middle of each.
import { setTimeout as sleep } from "node:timers/promises";
import { seeded } from "../support/seeded.ts";
import { deploy } from "./deploy.ts";
import { flood } from "./flood.ts";
import type { Version } from "./ledger.ts";
import { POISONS, type Poison } from "./poisons.ts";
import { type Traffic, WAVE } from "./traffic.ts";
import { until } from "./until.ts";

/** Every second deploy is a rollback. */
export const DECK = [
  "kill",
  "kill",
  "kill",
  "pause",
  "pause",
  "restart",
  "deploy",
  "deploy",
  "poison",
  "flood",
] as const;
export type Fault = (typeof DECK)[number];

export interface Plan {
  /** Fixes the tasks, the faults and their order. The timing is the machine's. */
  readonly seed: number;
  /** Poison, floods and deploys bring tasks of their own besides. */
  readonly tasks: number;
  readonly faults: number;
  readonly deck?: readonly Fault[];
}

const CALLERS_AT_ONCE = 400;
/** Slow tasks that come with each poison, and so are still at the same step when it strikes again. */
const NEIGHBOURS = 24;

/** Gives the names of the faults, once every caller is done or time has run out. */
export async function inflictFaults(plan: Plan, traffic: Traffic, gate: string): Promise<string[]> {
  const { fleet, signal } = traffic.setting;
  const random = seeded(plan.seed);
  const nextFault = dealer(plan.deck ?? DECK, random);
  const nextPoison = dealer(Object.keys(POISONS) as Poison[], random);
  const inflicted: string[] = [];
  let version: Version = "old";
  let deploying = Promise.resolve();
  // A held task waits for a later fault, which therefore cannot wait for it.
  const busy = () => [...traffic.unfinished].filter(({ wasHeld }) => !wasHeld || version === "new");

  function sendWave() {
    const due = (faults: number) => Math.round((plan.tasks * faults) / plan.faults);
    return traffic.wave(due(inflicted.length + 1) - due(inflicted.length));
  }

  /** All but a flood go on beside the faults that follow. */
  async function inflict(fault: Fault): Promise<string> {
    if (fault === "flood") {
      // After a crash, tasks wait for reasons that have nothing to do with fairness.
      await deploying;
      await until(() => busy().length === 0, signal);
      await fleet.ready();
      await flood(traffic, gate, sendWave);
      return fault;
    }
    if (fault === "deploy") await deploying;
    await until(() => busy().length <= CALLERS_AT_ONCE, signal);
    await fleet.ready(2);
    sendWave();
    await sleep(WAVE * (0.5 + random() / 2));
    await fleet.ready(2);
    if (fault === "kill") fleet.kill(random());
    if (fault === "pause") void fleet.pause(random());
    if (fault === "restart") await fleet.restartDatabase(random() < 0.5);
    if (fault === "poison") {
      const poison = nextPoison();
      for (let count = 0; count < NEIGHBOURS; count++) traffic.send({ kind: "slow", caller: "neighbour" });
      traffic.send({ kind: "poison", caller: "customer-0", poison }, { hasWebhook: true });
      return `poison: ${poison}`;
    }
    if (fault !== "deploy") return fault;
    version = version === "old" ? "new" : "old";
    deploying = deploy(traffic, version);
    // It is awaited before the next deploy, or at the end.
    deploying.catch(() => {});
    return version === "new" ? "deploy" : "rollback";
  }

  try {
    await fleet.ready();
    while (inflicted.length < plan.faults) inflicted.push(await inflict(nextFault()));
    await deploying;
    if (inflicted.includes("rollback")) await fleet.roll("new");
    await until(() => traffic.unfinished.size === 0, signal);
  } catch (error) {
    if (!signal.aborted) throw error;
    traffic.errors.push(`time ran out after ${inflicted.length} faults`);
  }
  return inflicted;
}

/** Deals in shuffled rounds, so that even a short run has every card. */
function dealer<T>(cards: readonly T[], random: () => number): () => T {
  const left: T[] = [];
  return () => {
    if (left.length === 0) left.push(...cards);
    return left.splice(random() * left.length, 1)[0];
  };
}
