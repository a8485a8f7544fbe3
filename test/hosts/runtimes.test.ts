import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { connect, textOf } from "holdfast-a2a";
import { describe, expect, onTestFinished, test } from "vitest";
import { start } from "../support/process.ts";
import { collect, echo as echoing, eventually, served } from "../support/served.ts";
import { describeStores, freshStoreUrl } from "../support/stores.ts";
import { receiver } from "./receiver.ts";

const SCRIPT = fileURLToPath(new URL("on-runtime.mjs", import.meta.url));
const CALLER = fileURLToPath(new URL("call-on-runtime.mjs", import.meta.url));
const env = { DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" };

describe.each([
  ["bun", ["--no-install"]],
  ["deno", ["run", "--no-lock", "--allow-net", "--allow-env"]],
])("on %s", (name, flags) => {
  const program = join(process.env.HOLDFAST_TEST_RUNTIMES ?? "", name);
  if (spawnSync(program, ["--version"]).status !== 0) {
    const missing = `${name} is not installed. Put it on PATH, or name its folder in HOLDFAST_TEST_RUNTIMES.`;
    test("the runtime is installed", ({ skip }) => {
      skip(process.env.HOLDFAST_TEST_NO_SKIP !== "1", missing);
      throw new Error(missing);
    });
    return;
  }

  function run(store, allowed = "127.0.0.1") {
    const running = start(program, [...flags, SCRIPT, store, allowed], { env });
    onTestFinished(() => running.kill());
    return running;
  }

  async function clientOf(running, agent, options = {}) {
    const [url] = await running.printed(/^http.*(?=\n)/m);
    const client = await connect(`${url}/${agent}`, { token: "ada", ...options });
    onTestFinished(client.close);
    return client;
  }

  test.each(["JSONRPC", "HTTP+JSON"])("%s carries files, streams and refusals", async (binding) => {
    const running = run("memory:");
    const echo = await clientOf(running, "echo", { binding });
    const file = randomBytes(2_000_000);
    const raw = file.toString("base64");
    expect((await echo.send(file)).artifacts[0].parts[0].raw === raw).toBe(true);
    const events = await collect(echo.stream(file));
    expect(events.some((event) => event.artifactUpdate?.artifact.parts[0].raw === raw)).toBe(true);
    await expect(echo.send("x".repeat(5_000_000), { retry: false })).rejects.toMatchObject({ code: "TOO_LARGE" });
    expect(await (await fetch(new URL("/tasks", running.output.stdout))).text()).toBe("own");
  });

  test("a stream gives events as they happen, and is freed when its caller leaves", async () => {
    const buyer = await clientOf(run("memory:"), "buyer");
    const { id } = await buyer.send("hi");
    const first = buyer.subscribeToTask({ id });
    await first.next();
    await first.return();
    const second = await eventually(async () => {
      const events = buyer.subscribeToTask({ id });
      await events.next();
      return events;
    });
    await buyer.cancelTask({ id });
    expect((await collect(second)).at(-1).statusUpdate.status.state).toBe("TASK_STATE_CANCELED");
  });

  describeStores(
    "a durable task",
    (freshUrl, kind) => {
      test("asks, sleeps, delegates, streams and calls its webhook", async () => {
        const [store, hook] = [await freshUrl(), await receiver()];
        let running = run(store);
        const asked = await (await clientOf(running, "buyer")).send("hi");
        if (kind === "postgres") running = await running.kill().then(() => run(store));
        const buyer = await clientOf(running, "buyer");
        await buyer.createTaskPushNotificationConfig({ taskId: asked.id, url: hook.url });
        expect(textOf(await buyer.send("yes", { task: asked })), running.output.stderr).toBe("abc");
        await eventually(() => expect(hook.states).toContain("TASK_STATE_COMPLETED"));
      });
    },
    ["memory", "postgres"],
  );

  test("a webhook on loopback is refused unless it is allowed", async () => {
    const [buyer, { url }] = [await clientOf(run("memory:", "hooks.test"), "buyer"), await receiver()];
    const { id: taskId } = await buyer.send("hi");
    await expect(buyer.createTaskPushNotificationConfig({ taskId, url })).rejects.toThrow(/private/);
  });

  test("the root export's client calls and streams on every binding", async () => {
    const calling = start(program, [...flags, CALLER, (await served(echoing)).url], { env });
    onTestFinished(() => calling.kill());
    const { stdout, stderr } = await calling.ended;
    expect(stdout, stderr).toBe("JSONRPC\nstreamed\nHTTP+JSON\nstreamed\nGRPC\nstreamed\n");
  });

  test("SQLite is refused with advice", async () => {
    expect((await run(await freshStoreUrl("sqlite")).ended).stderr).toContain("SQLite needs Node");
  });
});
