/** Runs targets, and tells the parent each input before it is tried. */
import { deepStrictEqual } from "node:assert";
import { Socket } from "node:net";
import { parentPort } from "node:worker_threads";
import fc from "fast-check";
import type { Plan } from "./fuzzer.ts";
import { Refused, type Target, type Targets } from "./target.ts";

// A damaged address could name any host.
Socket.prototype.connect = () => {
  throw new Error("The fuzzer opens no connections");
};

const shared = () => [Object, Object.prototype, Array.prototype, Function.prototype].map(Reflect.ownKeys);
const pristine = shared();

async function attempt({ inputs, read, refuses, holds }: Target, name: string, input: string) {
  parentPort.postMessage({ trying: { name, input } });
  let output: unknown;
  try {
    output = await read(input);
  } catch (error) {
    const isDocumented = error instanceof Refused || refuses?.test(`${error.name}: ${error.message}`);
    if (!isDocumented || inputs.seeds.includes(input)) throw error;
    return;
  } finally {
    deepStrictEqual(shared(), pristine, "A prototype was polluted");
  }
  await holds?.(output, input);
}

export async function run({ group, seed, runs, sweeps, only = "", skip = [] }: Plan) {
  const { targets }: { targets: Targets } = await import(`./targets/${group}.ts`);
  for (const [name, target] of Object.entries(targets)) {
    if (!name.includes(only) || skip.includes(name)) continue;
    const examples = [target.inputs.seeds, target.cases ?? [], (sweeps && target.inputs.swept?.()) || []]
      .flat()
      .map((input): [string] => [input]);
    const property = fc.asyncProperty(target.inputs.damaged, (input) => attempt(target, name, input));
    const { failed, counterexample, errorInstance } = await fc.check(property, {
      seed,
      examples,
      numRuns: examples.length + runs,
      unbiased: true,
      // Shrinking an input that is slow to fail could take minutes.
      endOnFailure: true,
    });
    parentPort.postMessage({ ended: name, fault: failed && { input: counterexample[0], error: errorInstance.stack } });
  }
  parentPort.postMessage({ done: true });
}
