import { expect, test } from "vitest";
import { echo, onManualClock } from "../support/served.ts";
import { gist, WHOLE_TASK } from "./receiver.ts";

const HOUR = 3_600_000;
const webhook = { id: "w", url: "https://down.test/" };

test("Retries double up to five minutes, and after a day the webhook is deleted", async () => {
  const calls = [];
  const { clock, client, logs } = onManualClock(echo, async () => calls.push(clock.now()) && 500);
  const { id: taskId } = await client().send("hi", { webhook });
  await clock.advance(25 * HOUR);
  const gaps = calls.slice(1).map((at, index) => (at - calls[index]) / 1000);
  expect(gaps.slice(0, 12)).toEqual([0.5, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
  expect(Math.floor((calls.at(-1) - calls[0]) / HOUR)).toBe(24);
  expect((await client().listTaskPushNotificationConfigs({ taskId })).configs).toEqual([]);
  expect(logs.map(({ level }) => level)).toEqual(["warn", "error"]);
});

test("A call without an answer is cut after 15 seconds and made again", async () => {
  const events = [];
  const { clock, client } = onManualClock(echo, async (_url, _headers, body, signal) => {
    if (events.push(gist(JSON.parse(body))) > 1) return 204;
    return new Promise((_, reject) => signal.addEventListener("abort", reject));
  });
  await client().send("hi", { webhook });
  await clock.advance(15_000);
  expect(events).toEqual(["task"]);
  await clock.advance(500);
  expect(events).toEqual(["task", ...WHOLE_TASK]);
});

test("A failing webhook that is corrected gets all that it missed, without waiting out the backoff", async () => {
  const events = [];
  const { clock, client } = onManualClock(echo, async ({ host }, _headers, body) =>
    host === "down.test" ? 500 : events.push(gist(JSON.parse(body))) && 200,
  );
  const { id: taskId } = await client().send("hi", { webhook });
  await clock.advance(HOUR);
  await client().createTaskPushNotificationConfig({ taskId, id: "w", url: "https://up.test/" });
  await clock.advance(0);
  expect(events).toEqual(WHOLE_TASK);
});

test("A failing webhook that is deleted is not called again", async () => {
  let calls = 0;
  const { clock, client } = onManualClock(echo, async () => ++calls && 500);
  const { id: taskId } = await client().send("hi", { webhook });
  await clock.advance(0);
  await client().deleteTaskPushNotificationConfig({ taskId, id: "w" });
  await clock.advance(HOUR);
  expect(calls).toBe(1);
});
