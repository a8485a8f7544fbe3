import type { Logger } from "../../system/logger.ts";

const CREDENTIAL = /authorization|cookie|password|secret|token|api.?key/i;

/** The default log, to a destination of your choice: JSON lines, without the nested objects and credentials of errors. */
export async function jsonLogger(destination: { write(line: string): void }): Promise<Logger> {
  // Loading it takes time, and on Deno a permission, which a program that only calls agents must not need.
  const { pino } = await import("pino");
  return pino<never>(
    {
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      serializers: { err: (error) => plainFields(pino.stdSerializers.err(error)) },
    },
    destination,
  );
}

/** An error of an HTTP client or a model's SDK holds its whole request, with the credentials and the prompt. */
function plainFields(error: unknown): unknown {
  if (typeof error !== "object" || error === null) return error;
  const kept = Object.entries(error).flatMap(([name, value]) => {
    if (name === "aggregateErrors" && Array.isArray(value)) return [[name, value.map(plainFields)]];
    const isSecret = typeof value === "string" && CREDENTIAL.test(name);
    return typeof value === "object" || isSecret ? [] : [[name, value]];
  });
  return Object.fromEntries(kept);
}
