import { bearer } from "holdfast-a2a";
import { expect, onTestFinished, test, vi } from "vitest";
import { BINDINGS, echo, served } from "../support/served.ts";

test.each(BINDINGS)("A stream over %s goes on while its key counts, and ends once it is withdrawn", async (binding) => {
  const keys = new Set(["old", "new"]);
  const auth = bearer((key) => (keys.has(key) ? { id: "alice" } : undefined));
  const { client } = await served({ ...echo, auth, run: (task) => task.needInput("?") });
  const alice = await client({ token: "new" });
  const task = await alice.send("go");
  const events = (await client({ binding, token: "old" })).subscribeToTask({ id: task.id });
  await events.next();
  onTestFinished(() => void vi.useRealTimers());

  vi.setSystemTime(Date.now() + 61_000);
  await alice.send("again", { task });
  const states = [await events.next(), await events.next()].map(({ value }) => value.statusUpdate.status.state);
  expect(states).toEqual(["TASK_STATE_WORKING", "TASK_STATE_INPUT_REQUIRED"]);

  keys.delete("old");
  vi.setSystemTime(Date.now() + 61_000);
  await alice.cancelTask({ id: task.id });
  await expect(events.next()).rejects.toMatchObject({ code: "UNAVAILABLE" });
});
