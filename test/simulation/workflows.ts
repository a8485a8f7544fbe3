// The agents under simulation. Each checks, as it runs, what the engine promised its author.
import { type DurableTaskHandle, defineAgent, type TaskHandle } from "holdfast-a2a";
import { LATENCY } from "./faults.ts";
import { LEASE, type World, type WorldOptions } from "./world.ts";

export interface Timing {
  /** How long the slowest piece of work takes. */
  readonly work: number;
  readonly deadline?: number;
}

export interface Workflow {
  readonly durable: boolean;
  /** The text of each artifact of a task that has completed. */
  readonly artifacts: readonly string[];
  /** Makes the agent for one world. */
  prepare(timing: Timing): WorldOptions["agent"];
}

async function toil(world: World, dead: () => boolean, task: Pick<TaskHandle, "id" | "signal">, ms: number) {
  await world.wait(ms);
  const stopped = dead() || task.signal.aborted;
  world.witness.check(
    stopped || world.witness.sinceEnd(task.id) < 2 * LEASE,
    "the signal aborts when the task is over",
  );
}

async function* words(world: World) {
  for (const word of ["one ", "two ", "three"]) {
    await world.wait(LATENCY);
    yield word;
  }
}

/** Makes the `step` of each task, which checks that a step runs only when it may, and always with the same key. */
function checkedSteps() {
  const keys = new Map<string, string>();
  return (world: World, dead: () => boolean, task: DurableTaskHandle) => (name: string, ms: number) =>
    task.step(name, async ({ key }) => {
      if (dead()) return name;
      const { witness } = world;
      const id = `${task.id} ${name}`;
      witness.check(!witness.isRecorded(task.id, name), "a recorded step does not run again");
      // The store's last word may have been on its way when the task ended.
      witness.check(witness.sinceEnd(task.id) <= 6 * LATENCY, "no step starts after the end");
      witness.check((keys.get(id) ?? key) === key, "a step keeps its key");
      keys.set(id, key);
      await toil(world, dead, task, ms);
      return name;
    });
}

export const durable: Workflow = {
  durable: true,
  artifacts: ["one two three", "quote stock yes 7 order"],
  prepare({ work, deadline }) {
    const stepsOf = checkedSteps();
    return (world, dead) =>
      defineAgent({
        name: "durable",
        description: "Uses every verb",
        durable: true,
        deadline,
        async run(task) {
          const { witness } = world;
          witness.check(witness.tasks.has(task.id), "a task is committed before its handler starts");
          const step = stepsOf(world, dead, task);
          const found = await Promise.all([step("quote", work), step("stock", LATENCY)]);
          await task.progress("Quoted");
          const answer = await task.ask("Approve?");
          await task.stream(() => words(world));
          // The first wait is on its way to the store when the handler comes to suspend.
          const paid = await task.waitFor("paid");
          await task.sleep(100);
          return [...found, answer, paid, await step("order", LATENCY)].join(" ");
        },
      });
  },
};

/** Its journal is long enough for its runs to stay in memory on both replicas, each of which sees only some rounds. */
export const looping: Workflow & { calls: number } = {
  durable: true,
  artifacts: ["look1 look2 look3 ", "yes 7 order"],
  calls: 0,
  prepare({ work, deadline }) {
    const stepsOf = checkedSteps();
    return (world, dead) =>
      defineAgent({
        name: "durable",
        description: "Loops, and continues as new",
        durable: true,
        deadline,
        async run(task) {
          looping.calls++;
          const step = stepsOf(world, dead, task);
          if (task.continuedWith)
            return [task.continuedWith, await task.waitFor("paid"), await step("order", work)].join(" ");
          await Promise.all(Array.from({ length: 16 }, (_, index) => step(`fill${index}`, 0)));
          await task.sleep(50);
          await task.progress("Quoted");
          const answer = await task.ask("Approve?");
          for (const round of [1, 2, 3]) {
            await task.artifact(`${await step(`look${round}`, LATENCY)} `, { artifactId: "looks", append: true });
            await task.sleep(50);
          }
          return task.continueAsNew(answer);
        },
      });
  },
};

export const plain: Workflow = {
  durable: false,
  artifacts: ["one two three", "yes"],
  prepare({ work, deadline }) {
    const turns = new Set<string>();
    return (world, dead) =>
      defineAgent({
        name: "plain",
        description: "Takes two turns",
        deadline,
        async run(task) {
          const { witness } = world;
          witness.check(witness.tasks.has(task.id), "a task is committed before its handler starts");
          witness.check(!turns.has(task.message.messageId), "code that is not durable never runs twice");
          turns.add(task.message.messageId);
          await task.progress("Working");
          await toil(world, dead, task, work);
          if (task.history.length === 1) return task.needInput("Approve?");
          await task.stream(words(world));
          return task.text;
        },
      });
  },
};
