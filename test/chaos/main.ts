// `npm run chaos -- [--seed N] [--tasks N] [--faults N] [--seconds N] [--only FAULT]...`
import { parseArgs } from "node:util";
import { runChaos } from "./chaos.ts";
import { DECK } from "./faults.ts";

const option = (value: number) => ({ type: "string", default: String(value) }) as const;
const { values } = parseArgs({
  options: {
    seed: option(1),
    tasks: option(10_000),
    faults: option(100),
    seconds: option(1200),
    only: { type: "string", multiple: true },
  },
});

function refuse(reason: string): never {
  console.error(reason);
  process.exit(2);
}

function whole(name: Exclude<keyof typeof values, "only">): number {
  return /^[1-9]\d*$/.test(values[name]) ? Number(values[name]) : refuse(`--${name} takes a whole number above zero`);
}

const deck = values.only?.map(
  (name) => DECK.find((fault) => fault === name) ?? refuse(`--only takes one of ${[...new Set(DECK)].join(", ")}`),
);
const plan = { seed: whole("seed"), tasks: whole("tasks"), faults: whole("faults"), deck };
const stop = new AbortController();
setTimeout(() => stop.abort(), whole("seconds") * 1000).unref();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stop.abort());

console.log(`Driving ${plan.tasks} tasks through ${plan.faults} faults, from seed ${plan.seed}`);
const { counts, violations } = await runChaos(plan, stop.signal);
console.log({ ...counts, seconds: Math.round(process.uptime()), violations: violations.length });
for (const violation of violations.slice(0, 20)) console.error(violation);
process.exitCode = violations.length > 0 ? 1 : 0;
