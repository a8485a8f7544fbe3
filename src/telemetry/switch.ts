/** All that is loaded of telemetry, beside OpenTelemetry's API, until an SDK is registered. */
import type * as Instrumentation from "./instrumentation.ts";
import type * as Providers from "./providers.ts";

/** Undefined while telemetry is unused. */
export let telemetry: typeof Instrumentation | undefined;
let providers: typeof Providers | undefined;

/** Whether an OpenTelemetry SDK is registered in this process, for each signal. */
export async function registeredTelemetry(): Promise<{ traces: boolean; metrics: boolean }> {
  providers ??= await import("./providers.ts");
  return { traces: providers.hasTracerProvider(), metrics: providers.hasMeterProvider() };
}

/** Turns telemetry on if an SDK is registered. Every host and client calls it as it starts. */
export async function loadTelemetry(): Promise<typeof telemetry> {
  const { traces, metrics } = await registeredTelemetry();
  if (traces || metrics) await enableTelemetry();
  return telemetry;
}

/** Turns telemetry on ahead of an SDK that is yet to be registered, so that the clients made meanwhile are traced too. */
export async function enableTelemetry(): Promise<void> {
  telemetry ??= await import("./instrumentation.ts");
}
