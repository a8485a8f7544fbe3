// `npm run fuzz -- [--seconds N] [--runs N] [--seed N] [--group NAME] [--only TARGET]`
import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { fuzz, GROUPS } from "./fuzzer.ts";

const option = { type: "string" } as const;
const { values } = parseArgs({ options: { seconds: option, runs: option, seed: option, group: option, only: option } });
const { only, group: chosen } = values;
const [seconds, runs] = [Number(values.seconds ?? 120), Number(values.runs ?? 1000)];

let failed = false;
let sweeps = true;
do {
  const seed = Number(values.seed ?? randomInt(2 ** 31));
  let targets = 0;
  for (const group of chosen ? [chosen] : GROUPS) {
    const { ran, faults } = await fuzz({ group, seed, runs, sweeps, only });
    for (const fault of faults) console.error(`${fault}\n`);
    targets += ran.length;
    failed ||= faults.length > 0;
  }
  console.log(`Seed ${seed}: ${runs} inputs for each of ${targets} targets`);
  failed ||= targets === 0;
  sweeps = false;
} while (!failed && values.seed === undefined && process.uptime() < seconds);
process.exitCode = failed ? 1 : 0;
