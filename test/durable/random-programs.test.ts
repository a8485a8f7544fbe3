import fc from "fast-check";
import { textOf } from "holdfast-a2a";
import { testCrashes } from "holdfast-a2a/testing";
import { expect, test } from "vitest";
import { begin, durable, stateOf } from "../agent/support.ts";

const { program } = fc.letrec((tie) => {
  const leaf = fc.constantFrom("step", "emit", "flaky", "sleep", "ask", "memory", "patch");
  const some = fc.array(tie("verb"), { minLength: 1, maxLength: 3 });
  const group = fc.record({ kind: fc.constantFrom("nested", "retried", "parallel"), verbs: some });
  return { verb: fc.oneof({ maxDepth: 3 }, leaf, group), program: some };
});

/** Performs the verbs, and gives their results. `name` says where they are in the program. */
async function perform(task, verbs, name) {
  const results = [];
  for (const [index, verb] of verbs.entries()) results.push(await performOne(task, verb, `${name}${index}`));
  return results.join(" ");
}

async function performOne(task, verb, name) {
  const emit = async (step) => {
    for (const chunk of ["<", name, ">"]) await step.emit(chunk);
    if (verb === "flaky" && step.attempt === 1) throw new Error("cut");
    return name;
  };
  if (verb === "step") return task.step(name, () => name);
  if (verb === "emit" || verb === "flaky") return task.step(name, emit, { retries: 1 });
  if (verb === "sleep") return task.sleep("1h").then(() => name);
  if (verb === "ask") return task.ask(name);
  if (verb === "memory") return task.memory.set(name, name).then(() => task.memory.get(name));
  if (verb === "patch") return (await task.patched(name)) && name;
  // Verbs that have no name are told apart by their order, so each branch counts its own in a nested step.
  const branch = (each, index) =>
    task.step(`${name}${index}-`, () => performOne(task, each, `${name}${index}`), { nested: true });
  if (verb.kind === "parallel") return (await Promise.all(verb.verbs.map(branch))).join(" ");
  async function work({ attempt }) {
    if (verb.kind !== "retried" || attempt > 1) return perform(task, verb.verbs, name);
    await Promise.all([task.ask("dropped"), task.sleep("1m").then(() => Promise.reject(new Error("again")))]);
  }
  return task.step(name, work, { nested: true, retries: 1 });
}

function leavesOf(verbs, name) {
  return verbs.flatMap((verb, index) =>
    verb.verbs ? leavesOf(verb.verbs, `${name}${index}`) : [[`${name}${index}`, verb]],
  );
}

test("random programs of nested, parallel and streaming steps end as they should, after a crash at any point", () =>
  fc.assert(
    fc.asyncProperty(program, async (verbs) => {
      const leaves = leavesOf(verbs, "v");
      const emitted = leaves.filter(([, verb]) => verb === "emit" || verb === "flaky").map(([name]) => `<${name}>`);
      const agent = durable(async (task) => task.complete(await perform(task, verbs, "v")));
      async function scenario(started) {
        const id = await begin(started);
        let task;
        do {
          await started.advance("1d");
          task = await started.settled(id);
          if (stateOf(task) === "INPUT_REQUIRED")
            await started.send(textOf(task.status.message), { task, returnImmediately: true });
        } while (stateOf(task) === "INPUT_REQUIRED");
        expect(textOf(task.status.message)).toBe(leaves.map(([name]) => name).join(" "));
        expect(textOf(task.artifacts?.[0]).split(/(?=<)/).filter(Boolean).sort()).toEqual(emitted.sort());
      }
      // Parallel branches may emit and ask in another order, which the scenario allows for.
      await testCrashes(agent, scenario, { ignore: /artifacts|history/ });
    }),
    { seed: 1, numRuns: 8, endOnFailure: true },
  ));
