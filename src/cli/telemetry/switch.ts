/** Whether the `OTEL_*` settings or the flags ask for telemetry. Until they do, none of OpenTelemetry is loaded. */
import type { Command } from "commander";
import { MissingPackageError, optional } from "../../protocol/optional.ts";
import { loadTelemetry, registered } from "../../telemetry/switch.ts";
import { Failure } from "../failure.ts";
import { note } from "../output/terminal.ts";

export interface MetricsFlags {
  metricsPort?: number;
  metricsHost?: string;
}

export interface Exporting {
  /** Unless `OTEL_SERVICE_NAME` names another. */
  service?: string;
  /** Left out by a command that only calls, and so has no port for Prometheus. */
  flags?: MetricsFlags;
  /** The name of a span around the whole command. */
  job?: string;
}

const ASKS = /^OTEL_(EXPORTER_OTLP_(TRACES_|METRICS_)?ENDPOINT|(TRACES|METRICS)_EXPORTER)$/;
/** These load their agents first, whose files may register an SDK of their own. */
const STARTS_LATER = ["serve", "hub", "dev", "demo-server"];

/** These do one job, in however many calls, so each is one trace. */
const ONE_JOB = /^holdfast (send|task)\b/;

let stop: ((status: number) => Promise<void>) | undefined;

export function isSdkDisabled(): boolean {
  return process.env.OTEL_SDK_DISABLED?.trim().toLowerCase() === "true";
}

function isAsked({ metricsPort, metricsHost }: MetricsFlags): boolean {
  if ((metricsPort ?? metricsHost) !== undefined) return true;
  const asks = ([name, value = ""]: [string, string?]): boolean => ASKS.test(name) && !/^\s*(none)?\s*$/i.test(value);
  return !isSdkDisabled() && Object.entries(process.env).some(asks);
}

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
  await loadTelemetry(isAsked(flags));
}

export async function startTelemetry(exporting: Exporting): Promise<void> {
  const { flags = {} } = exporting;
  if (!isAsked(flags)) return;
  try {
    stop ??= await (await optional("Exporting telemetry", import("./export.ts"))).startExport(exporting);
  } catch (error) {
    if (!(error instanceof MissingPackageError)) throw error;
    if (flags.metricsPort !== undefined) throw new Failure("USAGE", error.message);
    // The settings may be meant for another program, or for an SDK that an agent's file has registered.
    if (!registered().trace) note(`Warning: ${error.message}`);
  }
}

/** Sends what is left. */
export async function stopTelemetry(status = 0): Promise<void> {
  await stop?.(status);
}
