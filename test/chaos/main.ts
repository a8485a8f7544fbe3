// `npm run chaos -- [--seed N] [--tasks N] [--faults N] [--seconds N]`
import { parseArgs } from "node:util";
import { runChaos } from "./chaos.ts";

const option = (value: number) => ({ type: "string", default: String(value) }) as const;
const { values } = parseArgs({
  options: { seed: option(1), tasks: option(10_000), faults: option(100), seconds: option(240) },
});

function whole(name: keyof typeof values): number {
  if (/^[1-9]\d*$/.test(values[name])) return Number(values[name]);
  console.error(`--${name} takes a whole number above zero`);
  process.exit(2);
}

const plan = { seed: whole("seed"), tasks: whole("tasks"), faults: whole("faults") };
const stop = new AbortController();
setTimeout(() => stop.abort(), whole("seconds") * 1000).unref();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stop.abort());

console.log(`Driving ${plan.tasks} tasks through ${plan.faults} faults, from seed ${plan.seed}`);
const { counts, violations } = await runChaos({ ...plan, signal: stop.signal });
console.log({ ...counts, seconds: Math.round(process.uptime()), violations: violations.length });
for (const violation of violations.slice(0, 20)) console.error(violation);
process.exitCode = violations.length > 0 ? 1 : 0;
