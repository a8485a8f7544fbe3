import { expect, test } from "vitest";
import { hasPostgres } from "../support/stores.ts";
import { runChaos } from "./chaos.ts";
import { audit } from "./verdict.ts";

test.skipIf(!hasPostgres)(
  "three replicas keep every promise through kills, pauses and a database restart",
  { timeout: 120_000 },
  async () => {
    const { counts, violations } = await runChaos({
      seed: 1,
      tasks: 420,
      faults: 6,
      signal: AbortSignal.timeout(60_000),
    });
    expect(violations).toEqual([]);
    expect(counts).toMatchObject({ tasks: 420, faults: { kill: 3, pause: 2, restart: 1 } });
  },
);

test("the audit tells a recorded step that runs again from one that was cut short", () => {
  const ran = { ran: "order", job: 1, key: "k", result: "a", pid: 7 };
  const saw = { saw: "order", job: 1, result: "a", pid: 8 };
  expect(audit([ran, ran, saw]).violations).toEqual([]);
  expect(audit([ran, saw, ran]).violations).toEqual(["job 1: order ran again after it was recorded"]);
  expect(audit([ran, saw, { resumed: 7, pid: 1 }, ran, ran]).violations).toHaveLength(1);
});
