// Never ends, on purpose. time-limit.test.ts runs it.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { test, vi } from "vitest";

test("waits for ever", { timeout: 0 }, async () => {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  setInterval(() => {}, 60_000);
  vi.useFakeTimers();
  await once(connect(server.address().port, "127.0.0.1"), "data");
});
