import { expect, test } from "vitest";
import { toMilliseconds } from "../dist/protocol/duration.js";

test.each([
  [250, 250],
  ["500ms", 500],
  [".5 Seconds", 500],
  ["2m", 120_000],
  ["1.5 hrs", 5_400_000],
  ["3 days", 259_200_000],
  ["1w", 604_800_000],
  ["1 year", 31_557_600_000],
])("the duration %j is %i ms", (given, length) => expect(toMilliseconds(given, "lease")).toBe(length));

test.each(["10", "-1s", "1 month", "1h30m", "1,5s", "s", "", Number.NaN, null])("%j is no duration", (given) =>
  expect(() => toMilliseconds(given, "lease")).toThrow(/^lease must be a duration/),
);
