import { fileURLToPath } from "node:url";
import { fetchHandler } from "holdfast-a2a/fetch";
import { expect, onTestFinished, test } from "vitest";
import { start } from "../support/process.ts";
import { echo, eventually, gate } from "../support/served.ts";
import { DISK_STORES, describeStores } from "../support/stores.ts";
import { sendRequest } from "./apps.ts";
import { receiver } from "./receiver.ts";

const COMPLETED = "TASK_STATE_COMPLETED";

async function invoke(...args) {
  const program = fileURLToPath(new URL("invocation.mjs", import.meta.url));
  const { code, stderr } = await start(process.execPath, [program, ...args]).ended;
  expect(code, stderr).toBe(0);
}

describeStores(
  "a process for each invocation",
  (freshUrl) => {
    async function after(job, text) {
      const [store, { url, states }] = [await freshUrl(), await receiver()];
      const configuration = { returnImmediately: true, taskPushNotificationConfig: { url } };
      await invoke(store, job, await sendRequest(url, { parts: [{ text }] }, { configuration }).text());
      return { store, states };
    }

    test("waitUntil covers the task and its webhooks", async () => {
      expect((await after("request", "work")).states).toContain(COMPLETED);
    });

    test.each([
      ["wakes a sleeping task", "request", "sleep"],
      ["recovers a task whose instance was cut off", "cut off", "work"],
    ])("a scheduled invocation %s, and calls its webhook", async (_what, job, text) => {
      const { store, states } = await after(job, text);
      await eventually(async () => {
        await invoke(store, "schedule");
        expect(states).toContain(COMPLETED);
      });
    });
  },
  DISK_STORES,
);

test("runDue says whether the work ended in time, and a request's own waitUntil waits for it", async () => {
  const { open, opened } = gate();
  const url = "https://function.test";
  const a2a = await fetchHandler({ ...echo, run: () => opened }, { url, store: "memory:", allowAnonymous: true });
  onTestFinished(a2a.close);
  const order = [];
  const waitUntil = (work) => work.then(() => order.push("released"));
  await a2a.handle(sendRequest(url, {}, { configuration: { returnImmediately: true } }), { waitUntil });
  expect(await a2a.runDue({ within: 50 })).toBe(false);
  order.push("opened");
  open();
  expect(await a2a.runDue()).toBe(true);
  await eventually(() => expect(order).toEqual(["opened", "released"]));
});
