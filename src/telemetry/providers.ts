/** Whether this process has an OpenTelemetry SDK registered. Only OpenTelemetry's API is loaded to find out. */
import { createNoopMeter, metrics, ProxyTracerProvider, trace } from "@opentelemetry/api";

export function hasTracerProvider(): boolean {
  const provider = trace.getTracerProvider();
  // Until one is registered, the API gives a proxy of its own that has nothing behind it.
  return !(provider instanceof ProxyTracerProvider) || provider.getDelegateTracer("holdfast-a2a") !== undefined;
}

export function hasMeterProvider(): boolean {
  return metrics.getMeter("holdfast-a2a") !== createNoopMeter();
}
