import { parseRetryAfter } from "../../protocol/backoff.ts";
import { isObject } from "../../protocol/decode.ts";

/** A service that asks for more has most likely given a date or a unit wrongly. */
const LONGEST = 24 * 60 * 60 * 1000;
const DEEPEST_CAUSE = 5;

/**
 * The milliseconds that an error asks to wait. It may have seconds as `retryAfter`, as an `A2AError` does, or the headers
 * of a response where the usual HTTP clients and model SDKs put them. So may its cause.
 */
export function retryAfterOf(thrown: unknown, now: number): number | undefined {
  let error = thrown;
  for (let depth = 0; isObject(error) && depth < DEEPEST_CAUSE; depth++) {
    const { retryAfter, headers, responseHeaders, response, lastError, cause } = error;
    const given = [headers, responseHeaders, isObject(response) && response.headers].filter(isObject);
    const milliseconds = Number(headerOf(given, "retry-after-ms") || Number.NaN);
    const text = typeof retryAfter === "string" ? retryAfter : headerOf(given, "retry-after");
    const seconds = typeof retryAfter === "number" ? retryAfter : parseRetryAfter(text, now);
    const wait = [milliseconds, (seconds ?? Number.NaN) * 1000].find((each) => each >= 0);
    if (wait !== undefined) return Math.min(wait, LONGEST);
    error = lastError ?? cause;
  }
  return undefined;
}

/** From the first of these sets of headers that has it. */
function headerOf(sets: readonly Record<string, unknown>[], name: string): string | undefined {
  for (const headers of sets) {
    const value: unknown =
      typeof headers.get === "function"
        ? headers.get(name)
        : Object.entries(headers).find(([key]) => key.toLowerCase() === name)?.[1];
    if (value !== undefined && value !== null) return String(value);
  }
  return undefined;
}
