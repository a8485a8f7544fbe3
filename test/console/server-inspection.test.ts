import { defineAgent } from "holdfast-a2a";
import { testAgent } from "holdfast-a2a/testing";
import { expect, onTestFinished, test } from "vitest";
import { echo, eventually, gate, onManualClock, served } from "../support/served.ts";

const durable = (run, name = "worker") => defineAgent({ name, description: "Works", durable: true, run });
const only = ({ timeline }, kind) => timeline.filter((event) => event.kind === kind);

test("the timeline has each attempt, wait, answer and artifact, and no step's result", async () => {
  const server = await served(
    durable(async (task) => {
      function flaky({ attempt }) {
        if (attempt === 1) throw new RangeError("Busy");
        return "session-secret";
      }
      await task.step("log/in #1", flaky, { retries: 1, backoff: 1 });
      await task.ask("Go on?");
      for (const append of [false, true, true]) await task.artifact("x", { artifactId: "a", append });
    }),
  );
  const client = await server.client();
  const { id } = await client.send("Yes", { task: await client.send("Start") });
  const inspection = await server.inspect(id);
  expect(only(inspection, "step")).toMatchObject([
    { verb: "step", name: "log/in #1", attempt: 1, error: { name: "RangeError", message: "Busy" } },
    { verb: "step", name: "log/in #1", attempt: 2, took: expect.any(Number) },
  ]);
  const endedAt = expect.any(Number);
  expect(only(inspection, "wait")).toMatchObject([
    { verb: "backoff", endedAt },
    { verb: "ask", endedAt },
  ]);
  expect(only(inspection, "message").map(({ message }) => message.parts[0].text)).toEqual(["Start", "Yes"]);
  expect(only(inspection, "artifact")).toMatchObject([{ artifactId: "a", chunks: 3 }]);
  expect(inspection.timeline.at(-1).state).toBe("TASK_STATE_COMPLETED");
  expect(JSON.stringify(inspection)).not.toContain("session-secret");
  await expect(server.inspect("none")).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
});

test("a recovery is in the timeline", async () => {
  const began = gate();
  let runs = 0;
  const work = () => runs++ > 0 || new Promise(() => began.open());
  const agent = await testAgent(durable((task) => task.step("work", work)));
  onTestFinished(() => agent.close());
  const { id } = await agent.send("go", { returnImmediately: true });
  await began.opened;
  await agent.crash();
  await eventually(async () => expect(only(await agent.inspect(id), "recovery")).toHaveLength(1));
});

test("a delegated task has its inspection, with no callback token and no credential at either level", async () => {
  let callback = "";
  const child = durable(async (task) => {
    const auth = (url) => {
      callback = url;
      return `Sign in at ${url}, state ${encodeURIComponent(url)}`;
    };
    await task.waitFor("login", { auth });
  }, "child");
  const parent = durable(async (task) => void (await task.call(server.agents[1].url, "go")), "parent");
  const server = await served([parent, child], { allowHosts: ["127.0.0.1"] });
  const { id } = await (await server.client({}, server.agents[0].url)).send("go");
  const waiting = await server.inspect(id);
  expect(waiting.delegated).toMatchObject([{ inspection: { agent: "child" } }]);
  expect(JSON.stringify(waiting.task)).toContain("Sign in at");
  await server.authorize(waiting.delegated[0].taskId, "login", "the-credential");
  await eventually(async () => {
    const done = await server.inspect(id);
    expect(done.delegated[0].inspection.task.status.state).toBe("TASK_STATE_COMPLETED");
    expect(JSON.stringify([waiting, done])).not.toMatch(new RegExp(`the-credential|${callback.slice(-36)}`));
  });
});

test("a webhook shows what waits to be delivered, and none of its secrets", async () => {
  const { host, client } = onManualClock(echo, async () => 500);
  const { id } = await client().send("hi", { webhook: { url: "https://hook.invalid/secret", token: "secret" } });
  await eventually(async () => {
    const inspection = await host.control.inspect(id);
    expect(inspection.webhooks).toMatchObject([{ origin: "https://hook.invalid", failures: 1, position: 0 }]);
    expect(inspection.webhooks[0].pending).toBeGreaterThan(1);
    expect(JSON.stringify(inspection)).not.toContain("secret");
  });
});
