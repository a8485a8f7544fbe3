/** `npm run bench`: progress goes to standard error, and a Markdown report to standard output. */
import { writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { Command, InvalidArgumentError } from "commander";
import { findPostgres, HOW_TO_INSTALL } from "../test/support/postgres.ts";
import { measure, type Plan } from "./measure.ts";
import { saveProfile } from "./profile.ts";
import { type Result, report, summarize } from "./report.ts";
import { SCENARIOS } from "./scenarios.ts";
import { Stores } from "./stores.ts";

function seconds(text: string): number {
  if (!/^\d*\.?\d+$/.test(text)) throw new InvalidArgumentError("It must be a number of seconds.");
  return Number(text);
}

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number, at least 1.");
  return Number(text);
}

const program = new Command("npm run bench --")
  .description("Measures Holdfast beside the official @a2a-js/sdk")
  .argument("[filter...]", "run the scenarios whose names contain any of these")
  .option("--seconds <n>", "the length of a round", seconds, 0.7)
  .option("--rounds <n>", "rounds for each contender", count, 3)
  .option("--warmup <n>", "seconds of load before the first round", seconds, 1.2)
  .option("--connections <n>", "callers at once", count, 64)
  .option("--all", "also compare every operation on PostgreSQL")
  .option("--json <file>", "write the results, with every round")
  .option("--profile", "write a CPU profile of our side's main thread, and summarize it")
  .parse();
const { all, json, ...plan } = program.opts<Plan & { all?: boolean; json?: string }>();

const offered = SCENARIOS.filter(({ extra }) => all || !extra);
const matches = (name: string, filter: string): boolean => name.toLowerCase().includes(filter.toLowerCase());
for (const filter of program.args) {
  const names = offered.map(({ name }) => name);
  if (!names.some((name) => matches(name, filter)))
    program.error(`No scenario has ${JSON.stringify(filter)} in its name. They are:\n  ${names.join("\n  ")}`);
}
const chosen = offered.filter(({ name }) => !program.args[0] || program.args.some((filter) => matches(name, filter)));

const stores = new Stores();
const results: Result[] = [];
const profiles: string[] = [];
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stores.close().finally(() => process.exit(1)));

for (const [index, scenario] of chosen.entries()) {
  console.error(`[${index + 1}/${chosen.length}] ${scenario.name}`);
  if (scenario.ours.store === "postgres" && !findPostgres()) {
    console.error(`Skipped: PostgreSQL is not installed. ${HOW_TO_INSTALL}`);
    continue;
  }
  try {
    const { ours, against, profile } = await measure(scenario, plan, stores);
    results.push(summarize(scenario, ours, against));
    if (profile) profiles.push(saveProfile(scenario.name, profile));
  } catch (error) {
    console.error(`Failed: ${scenario.name}:`, error);
    process.exitCode = 1;
  }
}
await stores.close();

const run = { node: process.version, cores: availableParallelism(), ...plan, results };
console.log([report(run), ...profiles].join("\n\n"));
if (json) writeFileSync(json, `${JSON.stringify(run, null, 2)}\n`);
