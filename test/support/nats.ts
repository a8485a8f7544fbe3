import { describe } from "vitest";
import { hasNats, NATS_MISSING } from "./nats-server.ts";

export { type Nats, startNats } from "./nats-server.ts";

export function describeWithNats(name: string, body: () => void): void {
  if (!hasNats && process.env.HOLDFAST_TEST_NO_SKIP === "1") throw new Error(NATS_MISSING);
  if (!hasNats) console.warn(`Skipped: ${NATS_MISSING}`);
  describe.skipIf(!hasNats)(name, body);
}
