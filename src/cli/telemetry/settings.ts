/** Whether the `OTEL_*` settings or the flags ask for telemetry. */

export interface MetricsFlags {
  metricsPort?: number;
  metricsHost?: string;
}

export interface ExportOptions {
  /** Unless `OTEL_SERVICE_NAME` names another. */
  service?: string;
  /** Left out by a command that only calls, and so has no port for Prometheus. */
  flags?: MetricsFlags;
  /** The name of a span around the whole command. */
  job?: string;
}

const EXPORTER_VARIABLE = /^OTEL_(EXPORTER_OTLP_(TRACES_|METRICS_)?ENDPOINT|(TRACES|METRICS)_EXPORTER)$/;

export function isSdkDisabled(): boolean {
  return process.env.OTEL_SDK_DISABLED?.trim().toLowerCase() === "true";
}

export function isTelemetryWanted({ metricsPort, metricsHost }: MetricsFlags): boolean {
  if ((metricsPort ?? metricsHost) !== undefined) return true;
  if (isSdkDisabled()) return false;
  const isSet = (value = ""): boolean => !/^\s*(none)?\s*$/i.test(value);
  return Object.entries(process.env).some(([name, value]) => EXPORTER_VARIABLE.test(name) && isSet(value));
}
