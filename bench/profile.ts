import { writeFileSync } from "node:fs";
import type { Profiler } from "node:inspector";
import { resolve } from "node:path";
import { table } from "./report.ts";

const SHOWN = 25;

/** Writes a profile for DevTools into the current folder, and gives its top self times as Markdown. */
export function saveProfile(scenario: string, profile: Profiler.Profile): string {
  const file = resolve(`${scenario.toLowerCase().replace(/\W+/g, "-")}.cpuprofile`);
  writeFileSync(file, JSON.stringify(profile));

  const samples = new Map<string, number>();
  let busy = 0;
  for (const { callFrame, hitCount = 0 } of profile.nodes) {
    const { functionName, url, lineNumber } = callFrame;
    if (functionName === "(idle)") continue;
    const place = url && ` ${url.replace(/^.*\/(node_modules|dist)\//, "")}:${lineNumber + 1}`;
    const name = `${functionName || "(anonymous)"}${place}`;
    samples.set(name, (samples.get(name) ?? 0) + hitCount);
    busy += hitCount;
  }
  const top = [...samples].sort((a, b) => b[1] - a[1]).slice(0, SHOWN);
  const rows = top.map(([name, hits]) => [name, `${((100 * hits) / busy).toFixed(1)}%`]);
  return `${scenario}: ${file}\n\n${table(["Function", "Self time, of busy time"], rows)}`;
}
