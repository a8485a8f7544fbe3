import type { Client } from "../../client/client.ts";
import { pause } from "../../client/pause.ts";
import { isTransient } from "../../client/retries.ts";
import type { Task } from "../../protocol/schema.ts";
import { sameQuestion } from "../../protocol/states.ts";
import { keyedStep, NotYet } from "../durable/step.ts";
import type { Run } from "../running/run.ts";
import { PATIENCE } from "./exchange.ts";
import { cancelIfEnded } from "./unwind.ts";

/** The least and the most time between two looks. In between it is a quarter of the wait so far. */
const LOOKS = { first: 100, last: 10_000 };

/** How the other agent's task stands, and since when. */
interface Sighting {
  readonly state: "asking" | "unreachable" | "answered";
  readonly at: number;
}

/**
 * Polls until the task has left its question to a guest. That may take days, so a durable run is suspended between two
 * looks, and records only those that find a change.
 */
export async function awaitGuest(run: Run, key: string, agent: string | Client, asking: Task): Promise<void> {
  const { core, record, replay, signal } = run;
  const { clock, peers } = core;
  const url = typeof agent === "string" ? agent : agent.url;

  async function look(last: Sighting | undefined): Promise<Sighting["state"]> {
    try {
      const client = typeof agent === "string" ? await peers.at(agent) : agent;
      peers.remember(url, asking.id, client);
      const { status } = await client.getTask({ id: asking.id, historyLength: 0 }, { signal });
      return sameQuestion(status, asking.status) ? "asking" : "answered";
    } catch (error) {
      if (!isTransient(error) || (last?.state === "unreachable" && clock.now() > last.at + PATIENCE)) throw error;
      return "unreachable";
    }
  }

  async function change(last: Sighting | undefined): Promise<Sighting | NotYet> {
    try {
      for (;;) {
        const state = await look(last);
        if (state !== last?.state) return { state, at: clock.now() };
        const wait = Math.min(Math.max((clock.now() - last.at) / 4, LOOKS.first), LOOKS.last);
        // A credential is only in this process's memory. Each replay elsewhere would ask the caller for it again.
        if (replay && !record.journal.outcomes.some(({ withheld }) => withheld)) return new NotYet(clock.now() + wait);
        await pause(wait, signal);
      }
    } catch (error) {
      await cancelIfEnded(run, { url, taskId: asking.id });
      throw error;
    }
  }

  let seen: Sighting | undefined;
  for (let count = 1; seen?.state !== "answered"; count++) {
    const work = (): Promise<unknown> => change(seen);
    seen = (await (replay ? keyedStep(replay, `${key}-${count}`, work) : work())) as Sighting;
  }
}
