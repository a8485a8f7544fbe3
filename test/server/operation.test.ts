import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { textOf } from "holdfast-a2a";
import { expect, test, vi } from "vitest";
import { collect, echo, eventually, gate, onManualClock, served } from "../support/served.ts";
import { DISK_STORES, describeStores, temporaryFolder } from "../support/stores.ts";

const statusOf = async (url) => (await fetch(url)).status;
const asking = { ...echo, run: (task) => (task.text === "ask" ? task.needInput("?") : task.text) };

describeStores("A server", (freshUrl) => {
  test("that drains is alive but not ready, refuses new work, and lets running work end", async () => {
    const work = gate();
    const run = vi.fn(() => work.opened.then(() => "done"));
    const server = await served({ ...echo, run }, { store: await freshUrl(), drain: "1m" });
    const client = await server.client();
    const [reply, events] = [client.send("a"), collect(client.stream("b"))];
    await eventually(() => expect(run).toHaveBeenCalledTimes(2));
    expect(await statusOf(`${server.url}/readyz`)).toBe(200);

    const closed = server.close();
    expect([await statusOf(`${server.url}/healthz`), await statusOf(`${server.url}/readyz`)]).toEqual([200, 503]);
    await expect(client.send("c")).rejects.toMatchObject({ code: "UNAVAILABLE" });
    work.open();
    expect(textOf(await reply)).toBe("done");
    expect((await events).at(-1).statusUpdate.status.state).toBe("TASK_STATE_COMPLETED");
    await closed;
    expect(server.logs).toEqual([]);
  });

  test("fails the work that outlasts its drain, and tells the caller why", async () => {
    const run = vi.fn(() => gate().opened);
    const server = await served({ ...echo, run }, { store: await freshUrl() });
    const reply = (await server.client()).send("a");
    await eventually(() => expect(run).toHaveBeenCalled());
    await server.close();
    expect(textOf(await reply)).toContain("shut down");
  });

  test("deletes finished tasks after the retention period, and keeps waiting ones", async () => {
    const client = await (await served(asking, { store: await freshUrl(), retention: "50ms" })).client();
    const [waiting, { id }] = [await client.send("ask"), await client.send("a")];
    await eventually(() => expect(client.getTask({ id })).rejects.toMatchObject({ code: "TASK_NOT_FOUND" }));
    expect(await client.getTask({ id: waiting.id })).toEqual(waiting);
  });
});

describeStores(
  "A renamed agent",
  (freshUrl) => {
    test("has its unfinished tasks reported, and finds them again by its id", async () => {
      const store = await freshUrl();
      const first = await served(asking, { store });
      const task = await (await first.client()).send("ask");
      await first.close();
      const renamed = await served({ ...asking, name: "new" }, { store });
      expect(renamed.logs).toMatchObject([{ level: "warn", agent: "echo", tasks: 1 }]);
      const mended = await served({ ...asking, name: "new", id: "echo" }, { store });
      expect(await (await mended.client()).getTask({ id: task.id })).toEqual(task);
      expect(mended.logs).toEqual([]);
    });
  },
  DISK_STORES,
);

test("A failing store makes the server unready, and its error stays in the log", async () => {
  const { host, store, client, logs } = onManualClock(echo);
  const failure = new Error("password refused");
  for (const method of ["setting", "commit"]) vi.spyOn(store, method).mockRejectedValue(failure);
  expect((await host.route({ method: "GET", header: () => undefined }, "/readyz")).status).toBe(503);
  await expect(client().send("a")).rejects.toMatchObject({
    code: "UNAVAILABLE",
    message: expect.not.stringContaining("password"),
  });
  expect(logs).toMatchObject([{ reason: failure.message }]);
});

test("An empty host means loopback, and a port in use is named", async () => {
  const { hostname, port } = new URL((await served(echo, { host: "" })).url);
  expect(hostname).toBe("127.0.0.1");
  await expect(served(echo, { port: Number(port) })).rejects.toThrow("the port is in use");
});

test("A program keeps its tasks at its package's root, and ends by itself after close", async () => {
  const root = temporaryFolder();
  mkdirSync(join(root, "src"));
  writeFileSync(join(root, "package.json"), "{}");
  const program = `
    import { connect, serve } from ${JSON.stringify(new URL("../../dist/index.js", import.meta.url).href)};
    const server = await serve({ name: "a", description: "b", run: (task) => task.needInput("?") }, { port: 0 });
    for (const binding of ["JSONRPC", "GRPC"]) {
      const client = await connect(server.url, { binding, retry: false });
      await client.subscribeToTask({ id: (await client.send("hi")).id }).next();
    }
    await server.close();`;
  writeFileSync(join(root, "src/main.mjs"), program);
  const options = { cwd: temporaryFolder(), timeout: 25_000 };
  const { stderr } = await promisify(execFile)(process.execPath, [join(root, "src/main.mjs")], options);
  expect(stderr).toContain(join(root, ".holdfast/tasks.db"));
  expect(readFileSync(join(root, ".holdfast/.gitignore"), "utf8")).toBe("*\n");
});
