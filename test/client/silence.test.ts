// A file of its own, since the timers must be fake before undici starts its first.
import { connect, textOf } from "holdfast-a2a";
import { request } from "undici";
import { expect, onTestFinished, test, vi } from "vitest";
import { gate } from "../support/served.ts";
import { chunk, mockAgent, mockServer, statusUpdate, taskIn } from "./mock-agent.ts";

const HOUR = 3_600_000;

test("an agent may be silent for an hour, before its first event and after it", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const [called, asked] = [gate(), gate()];
  const client = await connect((await mockAgent("JSONRPC", called.open)).url, { retry: false });
  const events = client.stream("hi");
  const first = events.next();
  const withDefaults = request((await mockServer(() => asked.open())).url);
  const [{ emit }] = await Promise.all([called.opened, asked.opened]);

  vi.advanceTimersByTime(HOUR);
  await expect(withDefaults).rejects.toMatchObject({ code: "UND_ERR_HEADERS_TIMEOUT" });
  emit(statusUpdate("WORKING"));
  await first;
  vi.advanceTimersByTime(HOUR);
  emit({ task: taskIn("COMPLETED", { artifacts: [chunk("done").artifactUpdate.artifact] }) });
  expect(textOf((await events.next()).value)).toBe("done");
});
