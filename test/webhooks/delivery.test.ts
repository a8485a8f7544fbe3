import { expect, test } from "vitest";
import { echo, eventually, gate, served } from "../support/served.ts";
import { DISK_STORES, describeStores } from "../support/stores.ts";
import { asking, LOOPBACK, receiver, WHOLE_TASK } from "./receiver.ts";

const delivered = ({ event, headers }) => [event, headers["webhook-id"]];
const never = () => new Promise<number>(() => {});

describeStores("A webhook", (freshUrl) => {
  const start = async (agent = echo) => (await served(agent, { ...LOOPBACK, store: await freshUrl() })).client();

  test("gets every event in order, with its credentials and an id for each", async () => {
    const hook = await receiver();
    const authentication = { scheme: "Bearer", credentials: "secret" };
    await (await start()).send("hi", { webhook: { url: hook.url, token: "t", authentication } });
    await eventually(() => expect(hook.accepted).toEqual(WHOLE_TASK));
    const headers = {
      authorization: "Bearer secret",
      "x-a2a-notification-token": "t",
      "content-type": "application/a2a+json",
    };
    expect(hook.calls).toMatchObject(Array(4).fill({ path: "/hook?k=1", headers }));
    expect(new Set(hook.calls.map((call) => call.headers["webhook-id"])).size).toBe(4);
  });

  test("gets an event again, under the same id, after an outage", async () => {
    const hook = await receiver((count) => (count === 2 ? 503 : 200));
    await (await start()).send("hi", { webhook: hook.url });
    await eventually(() => expect(hook.accepted).toEqual(WHOLE_TASK));
    expect(delivered(hook.calls[2])).toEqual(delivered(hook.calls[1]));
  });

  test("that is slow on the first event is not overtaken, and delays neither the task nor others", async () => {
    const slowly = gate();
    const [slow, brisk] = [await receiver(() => slowly.opened.then(() => 200)), await receiver()];
    const client = await start();
    await client.send("hi", { webhook: slow.url });
    await client.send("hi", { webhook: brisk.url });
    await eventually(() => expect([slow.calls.length, brisk.accepted]).toEqual([1, WHOLE_TASK]));
    slowly.open();
    await eventually(() => expect(slow.accepted).toEqual(WHOLE_TASK));
  });

  test("is not held up by hundreds that hang or fail", async () => {
    const [hanging, dead, hook] = [await receiver(never), await receiver(() => 500), await receiver()];
    const client = await start();
    await Promise.all(
      Array.from({ length: 300 }, (_, n) => client.send("hi", { webhook: (n % 10 ? hanging : dead).url })),
    );
    await client.send("hi", { webhook: hook.url });
    await eventually(() => expect(hook.accepted).toEqual(WHOLE_TASK));
    expect(hanging.calls.length).toBeLessThanOrEqual(32);
  });

  test("added later hears what follows, once though registered twice, and nothing once deleted", async () => {
    const [hook, deleted] = [await receiver(), await receiver()];
    const client = await start(asking);
    const { id: taskId } = await client.send("go");
    const add = ({ url }) => client.createTaskPushNotificationConfig({ taskId, url });
    expect(await add(hook)).toEqual(await add(hook));
    await client.deleteTaskPushNotificationConfig({ taskId, id: (await add(deleted)).id });
    await client.cancelTask({ id: taskId });
    await eventually(() => expect(hook.accepted).toEqual(["CANCELED"]));
    expect(deleted.calls).toEqual([]);
  });

  test("that is replaced during a call sends nothing more to the old address", async () => {
    const slowly = gate();
    const [old, hook] = [await receiver(() => slowly.opened.then(() => 200)), await receiver()];
    const client = await start();
    const task = await client.send("hi", { webhook: { id: "w", url: old.url } });
    await eventually(() => expect(old.calls).toHaveLength(1));
    await client.createTaskPushNotificationConfig({ taskId: task.id, id: "w", url: hook.url });
    slowly.open();
    await eventually(() => expect(hook.accepted).toEqual(WHOLE_TASK));
    expect(old.calls).toHaveLength(1);
  });

  test("past a task's limit is refused, even in a burst", async () => {
    const { url } = await receiver();
    const client = await start();
    const { id: taskId } = await client.send("hi");
    const add = (n) => client.createTaskPushNotificationConfig({ taskId, id: `${n}`, url });
    const added = await Promise.allSettled(Array.from({ length: 40 }, (_, n) => add(n)));
    expect(added.flatMap(({ reason }) => reason?.code ?? [])).toEqual(Array(24).fill("UNSUPPORTED_OPERATION"));
    const first = await client.listTaskPushNotificationConfigs({ taskId, pageSize: 10 });
    const rest = await client.listTaskPushNotificationConfigs({ taskId, pageToken: first.nextPageToken });
    expect([first.configs.length, rest.configs.length, rest.nextPageToken]).toEqual([10, 6, ""]);
  });
});

describeStores(
  "A webhook on disk",
  (freshUrl) => {
    test("goes on after a restart from the call that was cut", async () => {
      const hook = await receiver((count) => (count === 2 ? never() : 200));
      const options = { ...LOOPBACK, store: await freshUrl(), lease: "1s" };
      const first = await served(echo, options);
      await (await first.client()).send("hi", { webhook: hook.url });
      await eventually(() => expect(hook.calls).toHaveLength(2));
      await first.close();
      await served(echo, options);
      await eventually(() => expect(hook.accepted).toEqual(WHOLE_TASK));
      expect(delivered(hook.calls[2])).toEqual(delivered(hook.calls[1]));
    });
  },
  DISK_STORES,
);
