/** An OpenTelemetry SDK, set up by the standard `OTEL_*` settings. */

import { createServer } from "node:http";
import { setTimeout as delay } from "node:timers/promises";
import {
  type Context,
  context,
  defaultTextMapGetter,
  metrics,
  ROOT_CONTEXT,
  type Span,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import {
  getNumberFromEnv,
  getStringFromEnv,
  getStringListFromEnv,
  setGlobalErrorHandler,
  W3CTraceContextPropagator,
} from "@opentelemetry/core";
import { OTLPMetricExporter as JsonMetrics } from "@opentelemetry/exporter-metrics-otlp-http";
import { OTLPMetricExporter as ProtobufMetrics } from "@opentelemetry/exporter-metrics-otlp-proto";
import { PrometheusExporter } from "@opentelemetry/exporter-prometheus";
import { OTLPTraceExporter as JsonTraces } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufTraces } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { type IMetricReader, MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { registeredTelemetry } from "../../toolkit/index.ts";
import { CliError, messageOf } from "../errors.ts";
import { listen } from "../listen.ts";
import { note, oneLine } from "../output/terminal.ts";
import { type ExportOptions, isSdkDisabled, type MetricsFlags } from "./settings.ts";

type TelemetrySignal = "TRACES" | "METRICS";

const EXPORTERS: Record<TelemetrySignal, string[]> = {
  TRACES: ["otlp", "none"],
  METRICS: ["otlp", "prometheus", "none"],
};
const OTLP = {
  "http/protobuf": { Traces: ProtobufTraces, Metrics: ProtobufMetrics },
  "http/json": { Traces: JsonTraces, Metrics: JsonMetrics },
};
/** A collector that is away holds up the exit for no longer. */
const FLUSH_WITHIN = 3000;

const warned = new Set<string>();

/** Telemetry never fails a command, and says each thing once. */
function warn(text: string): undefined {
  if (!warned.has(text) && warned.size < 20) note(`Warning: ${oneLine(text)}`);
  warned.add(text);
}

function otlpSetting(signal: TelemetrySignal, name: string): string | undefined {
  return getStringFromEnv(`OTEL_EXPORTER_OTLP_${signal}_${name}`) ?? getStringFromEnv(`OTEL_EXPORTER_OTLP_${name}`);
}

/** Nothing is sent to a default address unless the exporter is named. */
function exportersOf(signal: TelemetrySignal): string[] {
  if (isSdkDisabled()) return [];
  const setting = `OTEL_${signal}_EXPORTER`;
  const named = getStringListFromEnv(setting)?.map((name) => name.toLowerCase());
  if (named?.some((name) => !EXPORTERS[signal].includes(name)))
    warn(`${setting} names an exporter that is not built in. It can be: ${EXPORTERS[signal].join(", ")}.`);
  return named ?? (otlpSetting(signal, "ENDPOINT") ? ["otlp"] : []);
}

function otlpFor(signal: TelemetrySignal): (typeof OTLP)[keyof typeof OTLP] | undefined {
  if (!exportersOf(signal).includes("otlp")) return undefined;
  const endpoint = otlpSetting(signal, "ENDPOINT")?.trim();
  // The exporters would fall back to their default address.
  if (endpoint && !(/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint)))
    return warn("Telemetry is not exported: its OTLP endpoint must be a URL that starts with http:// or https://.");
  const protocol = otlpSetting(signal, "PROTOCOL")?.trim().toLowerCase() ?? "http/protobuf";
  if (protocol === "http/protobuf" || protocol === "http/json") return OTLP[protocol];
  return warn(`Telemetry is not exported: the OTLP protocol must be http/protobuf or http/json, not ${protocol}.`);
}

async function prometheus({ metricsPort, metricsHost }: MetricsFlags): Promise<IMetricReader | undefined> {
  if (metricsPort === undefined && !exportersOf("METRICS").includes("prometheus")) {
    if (metricsHost === undefined) return undefined;
    throw new CliError("USAGE", "--metrics-host needs --metrics-port");
  }
  const registered = await registeredTelemetry();
  if (registered.metrics)
    throw new CliError(
      "USAGE",
      "This process has an OpenTelemetry SDK of its own. Give that one a Prometheus exporter.",
    );
  const port = metricsPort ?? getNumberFromEnv("OTEL_EXPORTER_PROMETHEUS_PORT") ?? 9464;
  const host = metricsHost ?? getStringFromEnv("OTEL_EXPORTER_PROMETHEUS_HOST") ?? "127.0.0.1";
  // Its own server listens on every interface by default, and cannot pick a free port.
  const reader = new PrometheusExporter({ preventServerStart: true });
  const server = createServer((request, response) =>
    request.url?.split("?")[0] === "/metrics"
      ? reader.getMetricsRequestHandler(request, response)
      : response.writeHead(404).end(),
  );
  note(`Metrics: ${await listen(server.unref(), host, port, "--metrics-")}/metrics`);
  return reader;
}

function otlpReader(): IMetricReader | undefined {
  const otlp = otlpFor("METRICS");
  if (!otlp) return undefined;
  const milliseconds = (name: string, usual: number): number => Math.max(getNumberFromEnv(name) ?? 0, 0) || usual;
  const exportIntervalMillis = milliseconds("OTEL_METRIC_EXPORT_INTERVAL", 60_000);
  const exportTimeoutMillis = Math.min(milliseconds("OTEL_METRIC_EXPORT_TIMEOUT", 30_000), exportIntervalMillis);
  const exporter = new otlp.Metrics();
  return new PeriodicExportingMetricReader({ exporter, exportIntervalMillis, exportTimeoutMillis });
}

/** Work that has no context of its own gets the command's. */
class CommandContextManager extends AsyncLocalStorageContextManager {
  readonly #outermost: Context;

  constructor(outermost: Context) {
    super();
    this.#outermost = outermost;
  }

  override active(): Context {
    const active = super.active();
    return active === ROOT_CONTEXT ? this.#outermost : active;
  }
}

/** It goes on with the trace that the environment names, as a CI system's may. */
function startCommandSpan(name: string): Span {
  const carrier = { traceparent: process.env.TRACEPARENT, tracestate: process.env.TRACESTATE };
  const parent = new W3CTraceContextPropagator().extract(ROOT_CONTEXT, carrier, defaultTextMapGetter);
  return trace.getTracer("holdfast-a2a").startSpan(name, {}, parent);
}

function endCommandSpan(span: Span, status: number): void {
  span.setAttribute("process.exit.code", status);
  if (status !== 0) span.setAttribute("error.type", "_OTHER").setStatus({ code: SpanStatusCode.ERROR });
  span.end();
}

/** Registers a provider for each signal that is asked for and has none. Gives the function that flushes them. */
export async function startExport(options: ExportOptions): Promise<(status: number) => Promise<void>> {
  const { flags, service = "holdfast", job } = options;
  let commandSpan: Span | undefined;
  const resource = defaultResource()
    .merge(resourceFromAttributes({ "service.name": service, "service.instance.id": crypto.randomUUID() }))
    .merge(detectResources({ detectors: [envDetector] }));
  const providers: { shutdown(): Promise<void> }[] = [];
  const failed = (error: unknown): void =>
    warn(`Telemetry could not be exported: ${messageOf(error) || Object(error).code}`);

  const registered = await registeredTelemetry();
  const otlp = registered.traces ? undefined : otlpFor("TRACES");
  if (otlp) {
    const spanProcessors = [new BatchSpanProcessor(new otlp.Traces())];
    const provider = new BasicTracerProvider({ resource, spanProcessors });
    trace.setGlobalTracerProvider(provider);
    commandSpan = job === undefined ? undefined : startCommandSpan(job);
    const outermost = commandSpan ? trace.setSpan(ROOT_CONTEXT, commandSpan) : ROOT_CONTEXT;
    context.setGlobalContextManager(new CommandContextManager(outermost).enable());
    providers.push(provider);
  }
  const candidates = [flags && (await prometheus(flags)), registered.metrics ? undefined : otlpReader()];
  const readers = candidates.filter((reader) => reader !== undefined);
  if (readers.length > 0) {
    const provider = new MeterProvider({ resource, readers });
    metrics.setGlobalMeterProvider(provider);
    providers.push(provider);
  }
  if (providers.length > 0) setGlobalErrorHandler(failed);

  return async (status) => {
    if (commandSpan) endCommandSpan(commandSpan, status);
    const flushed = Promise.all(providers.map((provider) => provider.shutdown().catch(failed)));
    const isLate = await Promise.race([flushed.then(() => false), delay(FLUSH_WITHIN, true)]);
    if (isLate) failed(`the collector did not take it within ${FLUSH_WITHIN / 1000} seconds`);
  };
}
