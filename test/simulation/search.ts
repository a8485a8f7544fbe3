// The ways to look for a run that breaks a promise: a fault at every commit, and seeded storms.
import { expect } from "vitest";
import { seeded } from "../support/seeded.ts";
import type { Caller } from "./caller.ts";
import { atCommit, sound, stormy } from "./faults.ts";
import { type Scenario, simulate } from "./simulate.ts";
import type { Workflow } from "./workflows.ts";
import { LEASE, type Link } from "./world.ts";

/** Set HOLDFAST_SEEDS for a longer search. */
export const SEEDS = Number(process.env.HOLDFAST_SEEDS ?? 50);

/** Checks the promises, and that each task ends in one of these ways. Gives the ends. */
export async function verify(label: string, scenario: Scenario, ...allowed: string[]): Promise<string[]> {
  const { ends, violations } = await simulate(scenario);
  expect(violations, label).toEqual([]);
  for (const end of ends) expect(end, label).toMatch(new RegExp(`^(${allowed.join("|")})$`));
  return ends;
}

/** Runs the scenario once for each commit that it makes when undisturbed, with that commit disturbed. */
export async function sweep(
  base: Omit<Scenario, "link">,
  disturb: (callers: readonly Caller[]) => Link,
  ...allowed: string[]
) {
  const { commits } = await simulate({ ...base, link: () => sound });
  expect(commits).toBeGreaterThan(5);
  const ends = new Set<string>();
  for (let commit = 1; commit <= commits; commit++) {
    const link = (callers: readonly Caller[]) => atCommit(commit, disturb(callers));
    for (const end of await verify(`commit ${commit}`, { ...base, link }, ...allowed)) ends.add(end);
  }
  return ends;
}

export function storm(workflow: Workflow, seed: number): Scenario {
  const random = seeded(seed);
  const upTo = (ms: number) => Math.floor(random() ** 2 * ms);
  return {
    workflow,
    tasks: 3,
    link: () => stormy(random, 5),
    work: random() < 0.2 ? 3 * LEASE : upTo(100),
    deadline: random() < 0.25 ? 50 + upTo(3 * LEASE) : undefined,
    limits: { running: random() < 0.3 ? 1 : 10 },
    payAt: () => upTo(2 * LEASE),
    cancelAt: () => (random() < 0.3 ? upTo(2 * LEASE) : undefined),
  };
}
