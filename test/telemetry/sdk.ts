// An SDK as a user would register it, keeping everything in memory. Import it before anything is served.
import { context, metrics, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { beforeEach } from "vitest";

class Reader extends MetricReader {
  async onShutdown() {}
  async onForceFlush() {}
}

const exporter = new InMemorySpanExporter();
let reader: Reader;
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));

beforeEach(() => {
  exporter.reset();
  reader = new Reader();
  metrics.disable();
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
});

export const spans = (name?: string) => exporter.getFinishedSpans().filter((span) => !name || span.name === name);

/** Each finished span as the names from its root down to it, sorted. */
export function paths() {
  const byId = new Map(spans().map((span) => [span.spanContext().spanId, span]));
  const pathOf = (span) => {
    const parent = byId.get(span.parentSpanContext?.spanId);
    const name = span.name + (["", ":server", ":client"][span.kind] ?? "");
    return parent ? `${pathOf(parent)} > ${name}` : name;
  };
  return spans().map(pathOf).sort();
}

/** A span of the user's own. */
export function inSpan<T>(name: string, work: () => T) {
  return trace.getTracer("user").startActiveSpan(name, async (span) => {
    try {
      return await work();
    } finally {
      span.end();
    }
  });
}

/** A metric's series, each as its attributes with its `value`: for a histogram, the count. */
export async function series(name: string) {
  const { resourceMetrics } = await reader.collect();
  const found = resourceMetrics.scopeMetrics.flatMap((scope) => scope.metrics).find((m) => m.descriptor.name === name);
  return found?.dataPoints.map(({ attributes, value }) => ({ ...attributes, value: value.count ?? value })) ?? [];
}
