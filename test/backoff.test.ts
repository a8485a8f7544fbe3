import { expect, test } from "vitest";
import { backoffDelay, parseRetryAfter } from "../dist/protocol/backoff.js";

test("waits grow by the factor, up to the longest", () => {
  const waits = (backoff) => [0, 1, 2, 3, 5000].map((earlier) => backoffDelay(backoff, earlier));
  expect(waits({ initial: 100, max: 500 })).toEqual([100, 200, 400, 500, 500]);
  expect(waits({ initial: 100, max: 500, factor: 1.5 })).toEqual([100, 150, 225, 337.5, 500]);
  expect(waits({ initial: 0, max: 500 })).toEqual([0, 0, 0, 0, 0]);
});

test("jitter takes off up to half of a wait", () => {
  const waits = Array.from({ length: 100 }, () => backoffDelay({ initial: 100, max: 500, jitter: true }, 1));
  expect(Math.min(...waits)).toBeGreaterThanOrEqual(100);
  expect(Math.max(...waits)).toBeLessThanOrEqual(200);
  expect(new Set(waits).size).toBeGreaterThan(1);
});

test.each([
  ["120", 120],
  [" 0 ", 0],
  ["Sun, 06 Nov 1994 08:49:37 GMT", 37],
  ["Sunday, 06-Nov-94 08:49:37 GMT", 37],
  ["Sun Nov  6 08:49:37 1994", 37],
  ["Sun, 06 Nov 1994 08:00:00 GMT", 0],
  ["1.5", undefined],
  ["-1", undefined],
  ["soon", undefined],
  ["", undefined],
  [null, undefined],
])("Retry-After: %j asks for %s seconds", (value, seconds) => {
  expect(parseRetryAfter(value, Date.UTC(1994, 10, 6, 8, 49))).toBe(seconds);
});
