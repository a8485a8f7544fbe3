import ms from "ms";

/** A length of time: milliseconds, or text with a unit, such as `"500ms"`, `"10s"` or `"3 days"`. */
export type Duration = number | string;

/** @param what Names the setting in the error. */
export function toMilliseconds(duration: Duration, what: string): number {
  // `ms` reads it as minutes, where people often mean months.
  if (typeof duration === "string" && /[\d ]M$/.test(duration))
    throw new TypeError(`${what} is ambiguous: "${duration}". Write m for minutes, and months in days.`);
  const length = typeof duration === "string" && /[a-z]$/i.test(duration) ? ms(duration as ms.StringValue) : duration;
  if (typeof length === "number" && Number.isFinite(length) && length >= 0) return Math.ceil(length);
  const given = typeof duration === "string" ? JSON.stringify(duration) : String(duration);
  throw new TypeError(`${what} must be a duration such as "500ms", "10s" or "3 days", but is ${given}`);
}
