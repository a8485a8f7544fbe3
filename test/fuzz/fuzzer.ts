/** Runs a group of targets in a thread, where a hang or a blow-up is caught and named. */
import { readdirSync } from "node:fs";
import { Worker } from "node:worker_threads";

export const GROUPS = readdirSync(new URL("targets", import.meta.url)).map((file) => file.replace(".ts", ""));

/** For one input, in seconds of CPU time, which a busy machine does not stretch. The slowest takes about one. */
const DEADLINE = 10;
/** For an input that waits for what never comes. */
const PATIENCE = 120;
/** The stack is that of a main thread. */
const resourceLimits = { maxOldGenerationSizeMb: 512, stackSizeMb: 1 };

const START = `
  const { plan, file } = require("node:worker_threads").workerData;
  require("node:module").createRequire(file)("jiti").createJiti(file).import(file).then(({ run }) => run(plan));`;

export interface Plan {
  group: string;
  seed: number;
  /** Damaged inputs for each target. */
  runs: number;
  /** Adds the inputs that no seed changes, which are too many for the quick form. */
  sweeps?: boolean;
  /** A part of the names of the targets to run. */
  only?: string;
  skip?: string[];
}

/** With each long run written as the expression that makes it. */
function abridged(input: string): string {
  const short = JSON.stringify(input).replace(
    /(.{1,40}?)\1{30,}/g,
    (run, piece) => `" + "${piece}".repeat(${run.length / piece.length}) + "`,
  );
  return short.length > 4000 ? `${short.slice(0, 4000)}… (${input.length} characters)` : short;
}

function watch(giveUp: (why: string) => void): NodeJS.Timeout {
  const start = process.cpuUsage();
  let waited = 0;
  return setInterval(() => {
    if (process.cpuUsage(start).user > DEADLINE * 1e6) giveUp(`No answer after ${DEADLINE} seconds of work`);
    if (++waited > PATIENCE) giveUp(`No answer in ${PATIENCE} seconds`);
  }, 1000);
}

/** Gives the names of the targets that ran, and a report of each one's first fault. */
export async function fuzz(plan: Plan): Promise<{ ran: string[]; faults: string[] }> {
  const ran: string[] = [];
  const faults: string[] = [];
  function end(name: string, fault?: { input: string; error: string }) {
    ran.push(name);
    if (!fault) return;
    const again = `npm run fuzz -- --seed ${plan.seed} --runs ${plan.runs} --only ${JSON.stringify(name)}`;
    faults.push(
      `${name}: ${fault.error.replace(/(.{300}).+/g, "$1…").slice(0, 1500)}\n  Input: ${abridged(fault.input)}\n  Again: ${again}`,
    );
  }

  for (let isDone = false; !isDone; ) {
    const workerData = { plan: { ...plan, skip: ran }, file: new URL("worker.ts", import.meta.url).href };
    const worker = new Worker(START, { eval: true, workerData, resourceLimits });
    let current: { name: string; input: string } | undefined;
    let timer: NodeJS.Timeout | undefined;
    try {
      await new Promise((resolve, reject) => {
        worker.on("error", reject).on("exit", () => reject(new Error("A promise never settled")));
        worker.on("message", ({ trying, ended, fault, done }) => {
          clearInterval(timer);
          current = trying;
          if (trying) timer = watch(reject);
          if (ended) end(ended, fault);
          if (done) resolve(undefined);
        });
      });
      isDone = true;
    } catch (error) {
      if (!current) throw error;
      end(current.name, { input: current.input, error: error.stack ?? error });
    } finally {
      clearInterval(timer);
      await worker.removeAllListeners("message").terminate();
    }
  }
  return { ran, faults };
}
