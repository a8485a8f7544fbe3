import type { DelegationOptions } from "../../agent/call.ts";
import type { Client } from "../../client/client.ts";
import type { SkillContract } from "../../client/skills/contract.ts";
import type { Message, Task } from "../../protocol/schema.ts";
import type { Verbs } from "../run/verbs.ts";
import { keyedStep } from "../verbs/step.ts";
import { call, checkAgent } from "./call.ts";

/** `call` for a skill. Both checks are steps, so a replay needs neither the card nor an unchanged one. */
export function callSkill(
  verbs: Verbs,
  agent: string | URL | Client,
  input: unknown,
  { skill, ...options }: DelegationOptions & { skill: string },
): Promise<unknown> {
  const { run, replay } = verbs;
  checkAgent(agent);
  const key = replay?.keys.next("skill");
  function checked(side: string, check: (contract: SkillContract) => Promise<unknown>): Promise<unknown> {
    async function work(): Promise<unknown> {
      const { contractOf } = await import("../../client/skills/contract.ts");
      const client = typeof agent === "string" || agent instanceof URL ? await run.core.peers.at(String(agent)) : agent;
      return check(await contractOf(client, skill));
    }
    return replay ? keyedStep(replay, `${key}/${side}`, work) : work();
  }
  async function seeThrough(): Promise<unknown> {
    const parts = await checked("input", (contract) => contract.partsFor(input));
    const reply = await call(verbs, agent, parts, { ...options, metadata: { ...options.metadata, skillId: skill } });
    // The fields that a reply lacks are typed as undefined, but are not there.
    return checked("output", (contract) => contract.outputOf(reply as Task | Message));
  }
  return seeThrough();
}
