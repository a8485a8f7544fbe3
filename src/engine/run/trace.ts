import type { TaskRecord } from "../../tasks/record.ts";
import type { RunTrace } from "../../telemetry/runs.ts";
import { telemetry } from "../../telemetry/switch.ts";

/** The span of a run. While telemetry is off, this is one check. */
export function traceRun(
  agent: string,
  record: TaskRecord,
  replay: { readonly atFrontier: boolean } | undefined,
): RunTrace | undefined {
  return (
    telemetry &&
    new telemetry.RunTrace({
      agent,
      taskId: record.id,
      contextId: record.contextId,
      skill: record.skillTurn?.skill,
      crashes: record.suspicion.crashes,
      turn: record.turn.trace,
      answer: replay && record.journal.outcomes.findLast(({ answer }) => answer)?.trace,
      isAtFrontier: () => replay?.atFrontier ?? true,
    })
  );
}
