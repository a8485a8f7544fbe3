/** `npm run bench`: progress goes to standard error, and a Markdown report to standard output. */

import { writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { Command, InvalidArgumentError } from "commander";
import { hasNats, NATS_MISSING } from "../test/support/nats-server.ts";
import { findPostgres, HOW_TO_INSTALL } from "../test/support/postgres.ts";
import { chart } from "./chart.ts";
import { measure, type Plan } from "./measure.ts";
import { saveProfile } from "./profile.ts";
import { type Result, report, summarize } from "./report.ts";
import { SCENARIOS } from "./scenarios.ts";
import { Stores } from "./stores.ts";
import { type Finding, TRIALS } from "./trials.ts";

function amount(text: string): number {
  if (!/^\d*\.?\d+$/.test(text)) throw new InvalidArgumentError("It must be a number.");
  return Number(text);
}

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number, at least 1.");
  return Number(text);
}

const program = new Command("npm run bench --")
  .description("Measures Holdfast beside the official @a2a-js/sdk")
  .argument("[filter...]", "run the scenarios whose names contain any of these")
  .option("--seconds <n>", "the length of a round", amount, 1)
  .option("--rounds <n>", "rounds for each contender", count, 3)
  .option("--warmup <n>", "seconds of load before the first round", amount, 3.5)
  .option("--connections <n>", "callers at once", count, 64)
  .option("--scale <n>", "the share of their size and length that the trials run at", amount, 1)
  .option("--all", "also run what takes minutes, and compare every operation on PostgreSQL")
  .option("--json <file>", "write the results, with every round")
  .option("--chart <file>", "draw the ratios to the official SDK, as SVG")
  .option("--profile", "write a CPU profile of our side's main thread, and summarize it")
  .parse();
const {
  all,
  json,
  chart: drawing,
  scale,
  ...plan
} = program.opts<Plan & { scale: number; all?: boolean; json?: string; chart?: string }>();

const offered = [...SCENARIOS, ...TRIALS];
const matches = (name: string, filter: string): boolean => name.toLowerCase().includes(filter.toLowerCase());
for (const filter of program.args) {
  const names = offered.map(({ name }) => name);
  if (!names.some((name) => matches(name, filter)))
    program.error(`No scenario has ${JSON.stringify(filter)} in its name. They are:\n  ${names.join("\n  ")}`);
}
const chosen = offered.filter(({ name, extra }) =>
  program.args[0] ? program.args.some((filter) => matches(name, filter)) : all || !extra,
);

const stores = new Stores();
const results: Result[] = [];
const findings: Finding[] = [];
const profiles: string[] = [];
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stores.close().finally(() => process.exit(1)));

for (const [index, scenario] of chosen.entries()) {
  console.error(`[${index + 1}/${chosen.length}] ${scenario.name}`);
  if (("run" in scenario ? scenario.needsPostgres : scenario.ours.store === "postgres") && !findPostgres()) {
    console.error(`Skipped: PostgreSQL is not installed. ${HOW_TO_INSTALL}`);
    continue;
  }
  if ("ours" in scenario && scenario.ours.via === "nats" && !hasNats) {
    console.error(`Skipped: ${NATS_MISSING}`);
    continue;
  }
  try {
    if ("run" in scenario) {
      const found = await scenario.run({ stores, scale });
      findings.push(...found.map((finding) => (scale < 1 ? { ...finding, met: undefined } : finding)));
      continue;
    }
    const { ours, against, profile } = await measure(scenario, plan, stores);
    results.push(summarize(scenario, ours, against));
    if (profile) profiles.push(saveProfile(scenario.name, profile));
  } catch (error) {
    console.error(`Failed: ${scenario.name}:`, error);
    process.exitCode = 1;
  }
}
await stores.close();

const run = { node: process.version, cores: availableParallelism(), ...plan, results, findings };
console.log([report(run), ...profiles].join("\n\n"));
if (json) writeFileSync(json, `${JSON.stringify(run, null, 2)}\n`);
if (drawing) writeFileSync(drawing, chart(run.node, results));
