/** A length of time: milliseconds, or text with a unit, such as `"500ms"`, `"10s"` or `"3 days"`. */
export type Duration = number | string;

/** Parsed here, since a library for it would add 3% to the browser client. */
const SPELLING =
  /^(\d*\.?\d+) *(?:(ms|msecs?|milliseconds?)|(s|secs?|seconds?)|(m|mins?|minutes?)|(h|hrs?|hours?)|(d|days?)|(w|weeks?)|(y|yrs?|years?))$/i;
const DAY = 86_400_000;
/** In the order of `SPELLING`. */
const UNITS = [1, 1000, 60_000, 3_600_000, DAY, 7 * DAY, 365.25 * DAY];

function lengthOf(text: string): number {
  const [, count, ...units] = SPELLING.exec(text) ?? [];
  return Number(count) * Number(UNITS[units.findIndex(Boolean)]);
}

/** @param what Names the setting in the error. */
export function toMilliseconds(duration: Duration, what: string): number {
  if (typeof duration === "string" && /[\d ]M$/.test(duration))
    throw new TypeError(`${what} is ambiguous: "${duration}". Write m for minutes, and months in days.`);
  const length = typeof duration === "string" ? lengthOf(duration) : duration;
  if (Number.isFinite(length) && length >= 0) return Math.ceil(length);
  const given = typeof duration === "string" ? JSON.stringify(duration) : String(duration);
  throw new TypeError(`${what} must be a duration such as "500ms", "10s" or "3 days", but is ${given}`);
}
