/** Starts and stops a command's telemetry. Until it is asked for, none of OpenTelemetry's SDK is loaded. */
import type { Command } from "commander";
import { CliError } from "../errors.ts";
import { note } from "../output/terminal.ts";
import { type ExportOptions, isTelemetryWanted, type MetricsFlags } from "./settings.ts";

/** These load their agents first, whose files may register an SDK of their own. */
const STARTS_LATER = ["serve", "hub", "dev", "demo-server"];

/** These do one job, in however many calls, so each is one trace. */
const ONE_JOB = /^holdfast (send|task)\b/;

let stop: ((status: number) => Promise<void>) | undefined;

export async function prepareTelemetry(command: Command): Promise<void> {
  if (STARTS_LATER.includes(command.name())) return expectTelemetry(command.opts());
  const words = wordsOf(command);
  return startTelemetry({ job: ONE_JOB.test(words) ? words : undefined });
}

function wordsOf(command: Command): string {
  return command.parent ? `${wordsOf(command.parent)} ${command.name()}` : command.name();
}

/** So that a client which an agent's file connects as it loads is traced too. */
export async function expectTelemetry(flags: MetricsFlags): Promise<void> {
  if (!isTelemetryWanted(flags)) return;
  const { enableTelemetry } = await import("../../toolkit/index.ts");
  await enableTelemetry();
}

export async function startTelemetry(options: ExportOptions): Promise<void> {
  const { flags = {} } = options;
  if (!isTelemetryWanted(flags)) return;
  const { MissingPackageError, optional, registeredTelemetry } = await import("../../toolkit/index.ts");
  try {
    const { startExport } = await optional("Exporting telemetry", import("./export.ts"));
    stop ??= await startExport(options);
  } catch (error) {
    if (!(error instanceof MissingPackageError)) throw error;
    if (flags.metricsPort !== undefined) throw new CliError("USAGE", error.message);
    // The settings may be meant for another program, or for an SDK that an agent's file has registered.
    const { traces } = await registeredTelemetry();
    if (!traces) note(`Warning: ${error.message}`);
  }
}

/** Sends what is left. */
export async function stopTelemetry(status = 0): Promise<void> {
  await stop?.(status);
}
