/** Whether the `OTEL_*` settings or the flags ask for telemetry. Until they do, none of OpenTelemetry is loaded. */
import type { Command } from "commander";
import { loadTelemetry } from "../telemetry/switch.ts";

export interface MetricsFlags {
  metricsPort?: number;
  metricsHost?: string;
}

const ASKS = /^OTEL_(EXPORTER_OTLP_(TRACES_|METRICS_)?ENDPOINT|(TRACES|METRICS)_EXPORTER)$/;
/** These load their agents first, whose files may register an SDK of their own. */
const STARTS_LATER = ["serve", "dev", "demo-server"];

let stop: (() => Promise<void>) | undefined;

export function isSdkDisabled(): boolean {
  return process.env.OTEL_SDK_DISABLED?.trim().toLowerCase() === "true";
}

function isAsked({ metricsPort, metricsHost }: MetricsFlags): boolean {
  if ((metricsPort ?? metricsHost) !== undefined) return true;
  return !isSdkDisabled() && Object.keys(process.env).some((name) => ASKS.test(name) && process.env[name]?.trim());
}

export async function prepareTelemetry(command: Command): Promise<void> {
  if (STARTS_LATER.includes(command.name())) return expectTelemetry(command.opts());
  const serves = command.options.some(({ long }) => long === "--metrics-port");
  return startTelemetry(serves ? command.opts() : undefined, serves ? `holdfast-${command.name()}` : undefined);
}

/** So that a client which an agent's file connects as it loads is traced too. */
export async function expectTelemetry(flags: MetricsFlags): Promise<void> {
  await loadTelemetry(isAsked(flags));
}

/** @param flags Left out by a command that only calls, and so has no port for Prometheus. */
export async function startTelemetry(flags: MetricsFlags | undefined, service = "holdfast"): Promise<void> {
  if (isAsked(flags ?? {})) stop ??= await (await import("./telemetry-export.ts")).startExport(flags, service);
}

/** Sends what is left. */
export async function stopTelemetry(): Promise<void> {
  await stop?.();
}
