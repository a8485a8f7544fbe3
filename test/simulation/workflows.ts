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
  /** For each attempt under a limit that is running, whether it still has its slot. */
  const attempts = new Set<() => boolean>();
  return (world: World, dead: () => boolean, task: DurableTaskHandle) =>
    (name: string, ms: number, limit?: { key: string; max: number }) =>
      task.step(
        name,
        async ({ key, signal }) => {
          if (dead()) return name;
          const { witness } = world;
          const id = `${task.id} ${name}`;
          witness.check(!witness.isRecorded(task.id, name), "a recorded step does not run again");
          // The store's last word may have been on its way when the task ended.
          witness.check(witness.sinceEnd(task.id) <= 6 * LATENCY, "no step starts after the end");
          witness.check((keys.get(id) ?? key) === key, "a step keeps its key");
          keys.set(id, key);
          const crashes = witness.crashesOf(task.id);
          const hasSlot = () =>
            !dead() && !signal.aborted && !witness.hasEnded(task.id) && witness.crashesOf(task.id) === crashes;
          if (limit) {
            attempts.add(hasSlot);
            witness.check(
              [...attempts].filter((each) => each()).length <= limit.max,
              "a limit holds on all replicas together",
            );
          }
          await toil(world, dead, task, ms);
          attempts.delete(hasSlot);
          return name;
        },
        { limit },
      );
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

/** Its tasks compete for one slot, twice each, and once from two branches at the same time. */
export const limited: Workflow = {
  durable: true,
  artifacts: ["draft review yes order"],
  prepare({ work, deadline }) {
    const stepsOf = checkedSteps();
    const limit = { key: "model", max: 1 };
    return (world, dead) =>
      defineAgent({
        name: "durable",
        description: "Calls a model that takes one call at a time",
        durable: true,
        deadline,
        async run(task) {
          const step = stepsOf(world, dead, task);
          const found = await Promise.all([step("draft", work, limit), step("review", LATENCY, limit)]);
          const answer = await task.ask("Approve?");
          return [...found, answer, await step("order", LATENCY, limit)].join(" ");
        },
      });
  },
};

/** Its new code adds `audit`, removes `check`, and moves `notify` to the end. */
export const patched: Workflow = {
  durable: true,
  artifacts: ["yes 7 order notify"],
  prepare({ work, deadline }) {
    const stepsOf = checkedSteps();
    return (world, dead, version) =>
      defineAgent({
        name: "durable",
        description: "Has two versions",
        durable: true,
        deadline,
        async run(task) {
          const { witness } = world;
          const step = stepsOf(world, dead, task);
          const isPatched = (name: string) => version === "new" && task.patched(name);
          const notified: string[] = [];
          await step("quote", work);
          if (await isPatched("add")) await step("audit", LATENCY);
          if (!(await isPatched("move"))) notified.push(await step("notify", LATENCY));
          await task.progress("Quoted");
          const answer = await task.ask("Approve?");
          if (!(await isPatched("remove"))) await step("check", LATENCY);
          const paid = await task.waitFor("paid");
          const order = await step("order", LATENCY);
          const isMoved = await isPatched("move");
          if (isMoved) notified.push(await step("notify", LATENCY));
          witness.check(
            dead() || isMoved === witness.isRecorded(task.id, "audit"),
            "a task takes one way past a point",
          );
          return [answer, paid, order, ...notified].join(" ");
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
