import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect, textOf } from "holdfast-a2a";
import { describe, expect, test } from "vitest";
import { startCli } from "../support/process.ts";
import { agentSource, folderWith, serving } from "./support.ts";

const PLAIN = agentSource(`async (task) => {
  if (task.text === "ask") return task.needInput("Which one?");
  if (task.text === "work") await until("go");
  if (task.text === "reject") Promise.reject(new Error("Nobody awaits this"));
  if (task.text === "throw") setImmediate(() => { throw new Error("Nobody catches this"); });
  return "Done: " + task.text;
}`);

const DURABLE = agentSource(
  `async (task) => {
    await task.step("order", () => appendFileSync("orders", "one order\\n"));
    await task.step("deliver", () => until("go"));
    return "Delivered";
  }`,
  "durable: true",
);

/** A server with one task in the middle of its work, which `release` lets end. */
async function busy(source, ...flags) {
  const folder = folderWith({ "a.ts": source });
  const server = await serving(folder, "a.ts", ...flags);
  const agent = await connect(server.url, { retry: false });
  const { id } = await agent.send("work", { returnImmediately: true });
  await server.printed(/waiting for go/);
  const restart = async () => connect((await serving(folder, "a.ts", ...flags)).url);
  return { folder, server, agent, id, restart, release: () => writeFileSync(join(folder, "go"), "") };
}

const stateOf = (agent, id) => expect.poll(async () => (await agent.getTask({ id })).status.state, { timeout: 20_000 });

describe("after kill -9 and a restart on SQLite", () => {
  test("every answered task is there, a question can be answered, and no task stays working", async () => {
    const { server, agent, id, restart } = await busy(PLAIN, "--lease", "2s");
    const question = await agent.send("ask");
    const answered = [];
    // The kill comes while other sends are on their way.
    const caller = async (name) => {
      for (let n = 0; ; n++) if (answered.push(await agent.send(`${name}-${n}`)) === 100) server.kill();
    };
    await Promise.allSettled([..."abcdefgh"].map(caller));
    await server.ended;

    const again = await restart();
    expect(answered.length).toBeGreaterThanOrEqual(100);
    expect(await Promise.all(answered.map(({ id }) => again.getTask({ id })))).toEqual(answered);
    expect(textOf(await again.send("the red one", { task: question }))).toBe("Done: the red one");
    await stateOf(again, id).toBe("TASK_STATE_FAILED");
  });

  test("a durable task resumes, and repeats no recorded step", async () => {
    const { folder, server, id, restart, release } = await busy(DURABLE, "--lease", "2s");
    await server.kill();
    release();
    const again = await restart();
    await stateOf(again, id).toBe("TASK_STATE_COMPLETED");
    expect(textOf(await again.getTask({ id }))).toBe("Delivered");
    expect(readFileSync(join(folder, "orders"), "utf8")).toBe("one order\n");
  });

  test("a send that was waiting gets its result", async () => {
    const folder = folderWith({ "a.ts": DURABLE });
    const server = await serving(folder, "a.ts", "--lease", "2s");
    const send = startCli(["send", "-a", server.url, "--stream", "work"]);
    await send.printed(/^Task: /);
    await server.kill();
    writeFileSync(join(folder, "go"), "");
    await serving(folder, "a.ts", "--port", new URL(server.url).port);
    expect(await send.ended).toMatchObject({ code: 0, stdout: expect.stringContaining("  Delivered\n") });
  });
});

describe("a signal", () => {
  test.each(["SIGTERM", "SIGINT"])("%s lets a running task finish, and exits 0", async (signal) => {
    const { server, id, restart, release } = await busy(PLAIN, "--drain", "1h");
    server.kill(signal);
    await server.printed(/Letting running tasks finish/, "stderr");
    release();
    expect((await server.ended).code).toBe(0);
    expect(textOf(await (await restart()).getTask({ id }))).toBe("Done: work");
  });

  test("waits no longer than --drain", async () => {
    const { server, id, restart } = await busy(PLAIN, "--drain", "50ms", "--lease", "2s");
    expect((await server.kill("SIGTERM")).code).toBe(0);
    await stateOf(await restart(), id).toBe("TASK_STATE_FAILED");
  });

  test("that comes twice stops at once", async () => {
    const { server } = await busy(PLAIN, "--drain", "1h");
    server.kill("SIGTERM");
    await server.printed(/Letting running tasks finish/, "stderr");
    expect((await server.kill("SIGINT")).code).toBe(130);
  });
});

describe("an error that escapes a handler", () => {
  test("as a rejection is logged, and the other tasks go on", async () => {
    const { server, agent, id, release } = await busy(PLAIN);
    await agent.send("reject");
    await server.printed(/Nobody awaits this/, "stderr");
    release();
    await stateOf(agent, id).toBe("TASK_STATE_COMPLETED");
  });

  test("as an exception lets the other tasks finish, then exits 1", async () => {
    const { server, agent, id, restart, release } = await busy(PLAIN, "--drain", "1h");
    await agent.send("throw");
    await server.printed(/Nobody catches this/, "stderr");
    release();
    expect((await server.ended).code).toBe(1);
    expect(textOf(await (await restart()).getTask({ id }))).toBe("Done: work");
  });
});
