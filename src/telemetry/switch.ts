/** All that is loaded of telemetry until an OpenTelemetry SDK is registered. */
import type * as Instrumentation from "./instrumentation.ts";

/** Where every copy of @opentelemetry/api keeps what is registered. Looking there saves loading it. */
const REGISTERED = Symbol.for("opentelemetry.js.api.1");

/** Undefined while telemetry is unused. */
export let telemetry: typeof Instrumentation | undefined;

/** The providers that this process has. */
export function registered(): { trace?: unknown; metrics?: unknown } {
  return Reflect.get(globalThis, REGISTERED) ?? {};
}

/** Turns telemetry on if an SDK is registered, or `expected` to be. Every host and client calls it as it starts. */
export async function loadTelemetry(expected = false): Promise<typeof telemetry> {
  const { trace, metrics } = registered();
  if (expected || trace || metrics) telemetry ??= await import("./instrumentation.ts");
  return telemetry;
}

/** Turns telemetry on ahead of an SDK that is yet to be registered, so that the clients made meanwhile are traced too. */
export async function enableTelemetry(): Promise<void> {
  await loadTelemetry(true);
}
