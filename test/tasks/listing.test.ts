import { expect, test } from "vitest";
import { byName, echo, eventually, served } from "../support/served.ts";
import { describeStores } from "../support/stores.ts";

const agent = { ...echo, auth: byName, run: (task) => (task.text === "ask" ? task.needInput("?") : task.text) };
const ids = ({ tasks }) => tasks.map(({ id }) => id);

describeStores("Listing", (freshUrl) => {
  const start = async (options = {}) =>
    (await served(agent, { store: await freshUrl(), ...options })).client({ token: "alice" });

  test("gives every task once, latest first, with the paging fields on every page", async () => {
    const client = await start();
    expect(await client.listTasks()).toEqual({ tasks: [], nextPageToken: "", pageSize: 50, totalSize: 0 });
    const made = [];
    for (const text of "abcd") made.unshift((await client.send(text)).id);
    const first = await client.listTasks({ pageSize: 2 });
    const last = await client.listTasks({ pageSize: 2, pageToken: first.nextPageToken });
    expect([...ids(first), ...ids(last)]).toEqual(made);
    expect(last).toMatchObject({ nextPageToken: "", pageSize: 2, totalSize: 4 });
  });

  test("goes on when the task that the token points at has been deleted", async () => {
    const client = await start({ retention: "100ms" });
    const waiting = await client.send("ask");
    const page = await eventually(async () => {
      await client.send("a");
      const page = await client.listTasks({ pageSize: 1 });
      expect(page.tasks[0].id).not.toBe(waiting.id);
      return page;
    });
    await eventually(async () => expect(ids(await client.listTasks())).toEqual([waiting.id]));
    expect(ids(await client.listTasks({ pageToken: page.nextPageToken }))).toEqual([waiting.id]);
  });

  test("filters by context, state and time", async () => {
    const client = await start();
    const early = await client.send("ask", { contextId: "x" });
    await eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(early.status.timestamp)));
    const late = await client.send("a", { contextId: "y" });
    const found = async (filter) => ids(await client.listTasks(filter));
    expect(await found({ contextId: "x" })).toEqual([early.id]);
    expect(await found({ status: "TASK_STATE_COMPLETED" })).toEqual([late.id]);
    expect(await found({ statusTimestampAfter: late.status.timestamp })).toEqual([late.id]);
    expect(await found({ statusTimestampAfter: "0001-01-01T00:00:00Z" })).toEqual([late.id, early.id]);
    expect(await found({ contextId: "y", status: "TASK_STATE_INPUT_REQUIRED" })).toEqual([]);
  });

  test("shows artifacts only when asked, and as much history as asked", async () => {
    const client = await start();
    const task = await client.send("yes", { task: await client.send("ask"), historyLength: 1 });
    expect(task.history).toMatchObject([{ parts: [{ text: "yes" }] }]);
    expect((await client.getTask({ id: task.id, historyLength: 99 })).history).toHaveLength(3);
    expect(Object.keys((await client.listTasks({ historyLength: 0 })).tasks[0])).toEqual(["id", "contextId", "status"]);
    expect((await client.listTasks({ includeArtifacts: true, historyLength: 1 })).tasks).toEqual([task]);
  });

  test("names the field that is out of range", async () => {
    const client = await start();
    for (const bad of [{ pageSize: 0 }, { pageSize: 101 }, { pageToken: "x" }, { historyLength: -1 }])
      await expect(client.listTasks(bad)).rejects.toMatchObject({ field: Object.keys(bad)[0] });
    expect(ids(await client.listTasks({ pageToken: `999999999999999_${"-".repeat(36)}` }))).toEqual([]);
  });
});
