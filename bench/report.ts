/** Turns rounds into figures, and figures into Markdown. */
import type { Plan, Round } from "./measure.ts";
import { median } from "./median.ts";
import type { Scenario } from "./scenarios.ts";
import type { Finding } from "./trials.ts";

/** Medians over the rounds. */
interface Figures {
  /** Operations a second, or milliseconds. */
  value: number;
  /** Microseconds that the process under test spends on an operation. */
  cpu: number;
  /** The share of one core that the process at the other end uses. Near 1, it is what was measured. */
  harness: number;
  rounds: Round[];
}

export interface Result {
  name: string;
  unit: "/s" | "ms";
  ours: Figures;
  against?: Figures;
  /** Of each round to its neighbour on the other side. */
  ratio?: { median: number; min: number; max: number };
  target?: number;
  /** The target is a difference in milliseconds. */
  added?: boolean;
  /** The other side is the official SDK. */
  official: boolean;
  met?: boolean;
}

export function summarize(scenario: Scenario, ourRounds: Round[], otherRounds?: Round[]): Result {
  const { name, target, latency, client, added } = scenario;
  const read = (round: Round): number => (latency ? round.medianMs : round.operations / round.seconds);
  const figures = (rounds: Round[]): Figures => ({
    value: median(rounds.map(read)),
    cpu: median(rounds.map((round) => (client ? round.loadCpu : round.serverCpu) / round.operations)),
    harness: median(rounds.map((round) => (client ? round.serverCpu : round.loadCpu) / round.seconds / 1e6)),
    rounds,
  });
  const ours = figures(ourRounds);
  const ratios = otherRounds?.map((other, index) => read(ourRounds[index] as Round) / read(other));
  const ratio = ratios && { median: median(ratios), min: Math.min(...ratios), max: Math.max(...ratios) };
  const against = otherRounds && figures(otherRounds);
  const judged = added && against ? ours.value - against.value : (ratio?.median ?? ours.value);
  const met = target === undefined ? undefined : latency ? judged <= target : judged >= target;
  const official = scenario.against?.server === "official" || client === true;
  return { name, unit: latency ? "ms" : "/s", ours, against, ratio, target, added, official, met };
}

export const { format } = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** The first column is aligned left, and the others right. */
export function table(head: string[], rows: string[][]): string {
  const widths = head.map((_, column) => Math.max(4, ...[head, ...rows].map((row) => row[column]?.length ?? 0)));
  const line = (cells: string[]): string =>
    `| ${widths.map((width, column) => (cells[column] ?? "")[column ? "padStart" : "padEnd"](width)).join(" | ")} |`;
  const rule = widths.map((width, column) => (column ? ":" : "").padStart(width, "-"));
  return [head, rule, ...rows].map(line).join("\n");
}

function row({ name, unit, ours, against, ratio, target, added, met }: Result): string[] {
  const value = (side?: Figures): string => (side ? `${format(side.value)} ${unit}` : "");
  const sides = against ? [ours, against] : [ours];
  return [
    name,
    value(ours),
    value(against),
    ratio ? `${format(ratio.median)}x` : "",
    ratio ? `${format(ratio.min)}–${format(ratio.max)}` : "",
    target === undefined
      ? ""
      : `${unit === "ms" ? "≤" : "≥"} ${added ? "+" : ""}${target}${ratio && !added ? "x" : " ms"}`,
    verdict(met),
    sides.map(({ cpu }) => format(cpu)).join(" / "),
    `${Math.round(100 * Math.max(...sides.map(({ harness }) => harness)))}%`,
  ];
}

function verdict(met: boolean | undefined): string {
  return met === undefined ? "" : met ? "yes" : "no";
}

export function report(run: Plan & { node: string; cores: number; results: Result[]; findings: Finding[] }): string {
  const head = ["Scenario", "Ours", "Against", "Ratio", "Spread", "Target", "Met", "CPU µs an operation", "Harness"];
  const races = [
    `${run.connections} connections (one for a latency). ` +
      `Medians of ${run.rounds} × ${run.seconds} s, after ${run.warmup} s of warm-up.` +
      (run.profile ? " The profiler slowed our side." : ""),
    table(head, run.results.map(row)),
    "Against is the official SDK on the same store, unless the name says otherwise. CPU is of the process under test,\n" +
      "ours first, without PostgreSQL's. Harness is the share of a core that the other end used, on its busier side.",
  ];
  const trials = run.findings.map(({ name, measured, target = "", met }) => [name, measured, target, verdict(met)]);
  return [
    `Node ${run.node}, ${run.cores} cores.`,
    ...(run.results.length > 0 ? races : []),
    ...(trials.length > 0 ? [table(["Trial", "Measured", "Target", "Met"], trials)] : []),
  ].join("\n\n");
}
