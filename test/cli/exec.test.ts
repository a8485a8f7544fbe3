import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { connect, textOf } from "holdfast-a2a";
import { expect, onTestFinished, test } from "vitest";
import { runCli, serveCli } from "../support/process.ts";
import { eventually } from "../support/served.ts";
import { folderWith, serving } from "./support.ts";

async function program(command, ...flags) {
  const folder = folderWith({});
  const server = await serving(folder, "--store", "memory:", "--exec", command, ...flags);
  const client = await connect(server.url);
  onTestFinished(client.close);
  return { folder, server, client };
}

/** A process that has ended and not been reaped does not count. */
function isRunning(pid) {
  const lines = execFileSync("ps", ["-A", "-o", "pid=,stat="], { encoding: "utf8" });
  return new RegExp(`^ *${pid} +[^Z ]`, "m").test(lines);
}

async function firstOutput(client) {
  for await (const { artifactUpdate } of client.stream("go")) {
    if (artifactUpdate) return { id: artifactUpdate.taskId, text: textOf(artifactUpdate.artifact).trim() };
  }
}

test("the message is the program's input, and never part of a shell line", async () => {
  const { client, folder } = await program("cat # a-secret");
  const text = `'; touch made; "$(touch made)" é`;
  expect(textOf(await client.send([{ text }, { data: { a: 1 } }]))).toBe(`${text}\n{"a":1}\n`);
  expect(existsSync(join(folder, "made"))).toBe(false);
  expect(JSON.stringify(client.card)).not.toContain("a-secret");
});

test("output that is not text comes back as the same bytes, however late it proves so", async () => {
  const { client } = await program("cat");
  const text = Buffer.from("€".repeat(100_000));
  expect(textOf(await client.send(text))).toBe(String(text));
  for (const ending of [[0xff, 0x41], [0], [0xe2, 0x82]]) {
    const bytes = Buffer.concat([text, Buffer.from(ending)]);
    const reply = await client.send(bytes);
    const [file, another] = await client.files(reply);
    expect([bytes.equals(file.bytes), another, textOf(reply)]).toEqual([true, undefined, ""]);
  }
});

test("a program may ignore a large input, and leave something in the background", async () => {
  const { client } = await program("sleep 600 & echo $!");
  const reply = await client.send("x".repeat(2_000_000));
  expect(reply.status.state).toBe("TASK_STATE_COMPLETED");
  await eventually(() => expect(isRunning(textOf(reply).trim())).toBe(false));
});

test("a non-zero exit fails the task, and only the log has its standard error", async () => {
  const { client, server } = await program("echo hunter2 >&2; exit 3");
  const reply = await client.send("go");
  expect([reply.status.state, textOf(reply)]).toEqual(["TASK_STATE_FAILED", "The program exited with status 3."]);
  expect(JSON.stringify(reply)).not.toContain("hunter2");
  await server.printed(/hunter2/, "stderr");
});

test("output streams, and a cancel ends even a child that ignores SIGTERM", async () => {
  const { client } = await program("trap '' TERM; sleep 600 & echo $!; wait");
  const { id, text: pid } = await firstOutput(client);
  expect(isRunning(pid)).toBe(true);
  await client.cancelTask({ id });
  await eventually(() => expect(isRunning(pid)).toBe(false));
});

test("programs end with the server", async () => {
  const { client, server } = await program("trap '' TERM; sleep 600 & echo $!; wait", "--drain", "0s");
  const { text: pid } = await firstOutput(client);
  await server.kill("SIGTERM");
  await eventually(() => expect(isRunning(pid)).toBe(false));
});

test("endless output fails the task", async () => {
  const { client } = await program("yes endless-output");
  expect(textOf(await client.send("go"))).toBe("The program printed more than 16 MiB.");
});

test("a command that lost its quotes is refused", async () => {
  const { code, stderr } = await runCli(["serve", "--exec", "python3", "agent.py"], { cwd: folderWith({}) });
  expect([code, stderr]).toEqual([2, expect.stringContaining("in quotes")]);
});

test("the program is given none of the server's own secrets", async () => {
  const env = { HOLDFAST_HUB_TOKEN: "hush", HOLDFAST_STORE: "memory:", OTHER: "kept" };
  const server = await serveCli(["--exec", "echo $HOLDFAST_HUB_TOKEN $HOLDFAST_STORE $OTHER"], { env });
  onTestFinished(() => server.kill());
  expect(textOf(await (await connect(server.url)).send("hi"))).toBe("kept\n");
});
