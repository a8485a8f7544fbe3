import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { jsonSchema, textOf, withJsonSchema } from "holdfast-a2a";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { approvals, WAITS } from "../support/approval.ts";
import { publish, serveOfficial } from "../support/official-server.ts";
import { CLI, runCli, startCli } from "../support/process.ts";
import { echo, eventually, gate, served } from "../support/served.ts";
import { folderWith } from "./support.ts";

const NO_TMUX = "Install tmux to run the tests of chat in a terminal.";
const ORDER = z.object({
  count: z.number().int().min(1),
  by: z.enum(["air", "sea"]),
  gift: z.boolean().default(false),
});

async function talker() {
  const more = gate();
  const server = await served(
    {
      name: "talker",
      description: "Talks",
      durable: true,
      async run(task) {
        if (task.text === "ask") return `Hello, ${await task.ask("Who?")}`;
        if (task.text === "order") {
          await task.artifact("In stock.");
          return JSON.stringify(await task.ask("What?", ORDER, { from: "person" }));
        }
        if (task.text === "wait") {
          for (const step of ["First", "Second 語"]) await task.progress(`${step}${" 語".repeat(40)}`);
          return task.sleep("1h");
        }
        if (task.text !== "stream") return `${(await task.earlierTasks()).length} before`;
        return (async function* () {
          yield "Early \x1b";
          await more.opened;
          yield* ["[2Jlate\r", "\nend"];
        })();
      },
    },
    { singleUser: true },
  );
  return { ...server, more };
}

/** `holdfast chat` in a real terminal of 32 columns. */
function terminal(url, skip, ...flags) {
  if (spawnSync("tmux", ["-V"]).error) {
    skip(process.env.HOLDFAST_TEST_NO_SKIP !== "1", NO_TMUX);
    throw new Error(NO_TMUX);
  }
  const socket = join(folderWith({}), "tmux");
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...args], { encoding: "utf8" });
  const script = '"$@"; echo "exit $?"; read _';
  const command = [process.execPath, CLI, "chat", "-a", url, ...flags];
  tmux("new", "-d", "-x", "32", "-y", "60", "sh", "-c", script, "sh", ...command);
  onTestFinished(() => void tmux("kill-server"));
  const shows = (pattern) => eventually(() => expect(tmux("capture-pane", "-p").trimEnd()).toMatch(pattern));
  async function at(prompt, ...keys) {
    await shows(prompt);
    tmux("send-keys", ...keys);
  }
  return { shows, at, tmux };
}

test("in a terminal it streams, shows progress on one line, asks field by field, and cancels", async ({ skip }) => {
  const { url, more, client } = await talker();
  const { shows, at } = terminal(url, skip);

  await at(/^talker\n.*>$/s, "stream", "Enter");
  await shows(/> stream\nEarly \\u001b$/);
  more.open();
  await at(/^talker\n.*Early \\u001b\[2Jlate\nend\n\n>$/s, "order", "Enter");
  await at(/What\?\ncount \(integer\):$/, "0", "Enter");
  await at(/>= 1\ncount \(integer\):$/, "2", "Enter");
  await at(/by \(air\/sea\):$/, "S", "Enter");
  await at(/gift \(y\/n, default false\):$/, "Enter");
  await at(/false\):\n\{"count":2,"by":"sea","gift":fal\nse\}\n\n>$/, "wait", "Enter");
  await at(/> wait\n. Second[^\n]*$/, "C-c");
  await at(/> wait\n\[canceled\]\n\n>$/, "ask", "Enter");
  await at(/Who\?\n>$/, "C-c");
  await at(/\[canceled\]\n\n>$/, "count", "Enter");
  await at(/4 before\n\n>$/, "C-c");
  await shows(/exit 0$/);
  expect((await (await client()).listTasks({ status: "TASK_STATE_CANCELED" })).tasks).toHaveLength(2);
}, 60_000);

test.for([true, false])("it answers an official-SDK agent (streaming: %s)", async (streaming, { skip }) => {
  const executor = {
    async execute({ taskId: id, contextId, task }, bus) {
      const message = { messageId: "q", role: "ROLE_AGENT", parts: [{ text: "Who?" }] };
      const status = task ? { state: "TASK_STATE_COMPLETED" } : { state: "TASK_STATE_INPUT_REQUIRED", message };
      const artifact = task
        ? { artifactId: "b", parts: [{ text: "Done" }] }
        : { artifactId: "a", parts: [{ text: "Draft" }] };
      publish(bus, { task: { id, contextId, status: { state: "TASK_STATE_WORKING" } } });
      publish(bus, { artifactUpdate: { taskId: id, contextId, artifact } });
      publish(bus, { statusUpdate: { taskId: id, contextId, status } });
      bus.finished();
    },
  };
  const official = await serveOfficial(executor, { card: { capabilities: { streaming } } });
  onTestFinished(official.close);
  const { shows, at } = terminal(official.url, skip);
  await at(/>$/, "hi", "Enter");
  await at(/> hi\nDraft\nWho\?\n>$/, "Ada", "Enter");
  await shows(/> Ada\nDone\n\n>$/);
});

test("lines break between words, also when a word comes in pieces", async ({ skip }) => {
  const text = `Words that arrive in small pieces stay whole, 語語 naïve or not.\n${"x".repeat(40)} ends the answer with more`;
  const { url } = await served({ ...echo, run: (task) => task.stream(text.match(/.{1,3}/gs)).then(() => {}) });
  const { shows, at } = terminal(url, skip);
  await at(/>$/, "go", "Enter");
  await shows(
    /> go\nWords that arrive in small\npieces stay whole, 語語 naïve\nor not.\nx+\nx+(\nx+)? ends the answer with\nmore\n\n>$/,
  );
}, 60_000);

test("a long line of wide characters, typed unseen, is drawn once, and again after each resize", async ({ skip }) => {
  const { url, more } = await talker();
  const { shows, at, tmux } = terminal(url, skip);
  // Thirty columns, so that no row ends in half a character.
  const typed = `${"語".repeat(15)}${"x".repeat(40)}`;
  const showsOnce = (line) =>
    eventually(() => {
      const screen = tmux("capture-pane", "-p", "-J", "-S", "-").replace(/ +$/gm, "").trimEnd();
      expect(screen).toMatch(new RegExp(`> stream\nEarly .*late\nend\n\n> ${line}$`));
    });
  await at(/>$/, "stream", "Enter");
  await at(/Early \\u001b$/, typed);
  more.open();
  await showsOnce(typed);
  const drawn = join(folderWith({ drawn: "" }), "drawn");
  tmux("pipe-pane", `cat >> '${drawn}'`);
  let line = typed;
  for (const columns of ["100", "20", "50"]) {
    const before = statSync(drawn).size;
    tmux("resize-window", "-x", columns);
    await eventually(() => expect(readFileSync(drawn).subarray(before).toString()).toContain(line));
    // A change at the start of the line makes readline draw all of it again.
    tmux("send-keys", "Home", "DC", "End");
    line = line.slice(1);
    await showsOnce(line);
  }
  tmux("send-keys", "Enter");
  await shows(/1 before\n\n>$/);
}, 60_000);

test("a form follows references, and takes a field that may be null and a choice by its title", async ({ skip }) => {
  const schema = jsonSchema({
    $defs: { place: { type: "object", properties: { city: { type: "string" } }, required: ["city"] } },
    type: "object",
    properties: {
      to: { $ref: "#/$defs/place" },
      from: { $ref: "#/$defs/place" },
      count: { anyOf: [{ type: "integer" }, { type: "null" }] },
      by: {
        oneOf: [
          { const: 1, title: "Air" },
          { const: 2, title: "Sea" },
        ],
      },
    },
    required: ["to", "count", "by"],
  });
  const run = async (task) =>
    Object.values(await task.ask("Where?", schema))
      .map((each) => JSON.stringify(each))
      .join(" ");
  const { shows, at } = terminal((await served({ ...echo, durable: true, run })).url, skip);
  await at(/>$/, "go", "Enter");
  await at(/to.city:$/, "Oslo", "Enter");
  await at(/Give from\? \(y\/n, optional\):$/, "n", "Enter");
  await at(/count \(integer, optional\):$/, "Enter");
  await at(/by \(Air\/Sea\):$/, "s", "Enter");
  await shows(/\{"city":"Oslo"\} null 2\n\n>$/);
}, 60_000);

test.for([true, false])(
  "a sentence at a choice is a message, if conversational is %s",
  async (conversational, { skip }) => {
    const verdict = z.object({ approved: z.boolean() });
    const schema = withJsonSchema(verdict.or(z.string()), z.toJSONSchema(verdict));
    const run = async (task) => `Got ${await task.ask("Pay?", schema)}`;
    const { url } = await served({ ...echo, durable: true, conversational, run });
    const { shows, at } = terminal(url, skip);
    await at(/>$/, "hi", "Enter");
    await at(/approved \(y\/n\):$/, "yse", "Enter");
    await at(/yse\nmust be boolean\napproved \(y\/n\):$/, "only half", "Enter");
    await shows(conversational ? /Got only half/ : /half\nmust be boolean/);
  },
);

test("a paste of several lines is one message, sent by Enter", async ({ skip }) => {
  const { url } = await served({ ...echo, run: (task) => JSON.stringify(task.text) });
  const { shows, at, tmux } = terminal(url, skip);
  await shows(/>$/);
  tmux("set-buffer", "one\ntwo\nthree", ";", "paste-buffer", "-p");
  await at(/> one\ntwo\nthree$/, "Enter");
  await shows(/three\n"one\\ntwo\\nthree"\n\n>$/);
}, 60_000);

test("a second Ctrl-C leaves an agent that does not answer", async ({ skip }) => {
  const { opened, open } = gate();
  const { url } = await served({ name: "mute", description: "Stalls", reply: () => opened, run: () => 1 });
  onTestFinished(() => open());
  const { shows, at } = terminal(url, skip);
  await at(/>$/, "hello", "Enter");
  await at(/Working$/, "C-c");
  await at(/Canceling/, "C-c");
  await shows(/> hello\nexit 130$/);
}, 60_000);

test("piped lines are turns, which answer questions and share a context", async () => {
  const { url, more } = await talker();
  more.open();
  const input = "\ufeffask\r\n\r\nAda\r\nstream\r\ncount";
  const { code, stdout } = await runCli(["chat", "-a", url], { input });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/Who\?.*Hello, Ada.*Early \\u001b\[2J.*2 before/s)]);
  expect(stdout).not.toMatch(/[^\P{Cc}\n]/u);
});

test("piped input is not passed off as a person's answer", async () => {
  const { url } = await talker();
  const { code, stdout } = await runCli(["chat", "-a", url, "-o", "json"], {
    input: 'order\n{"count":1,"by":"air"}\n',
  });
  const [question, { error }] = stdout.trim().split("\n").slice(-2).map(JSON.parse);
  expect([code, textOf(question), error.message]).toEqual([2, "What?", expect.stringContaining("for a person")]);
});

test("Ctrl-C cancels the task of piped input, and sends no more", async () => {
  const { url, client } = await talker();
  const chat = startCli(["chat", "-a", url], { input: "wait\ncount\n" });
  await chat.printed(/Second/);
  expect((await chat.kill("SIGINT")).code).toBe(130);
  expect((await (await client()).listTasks()).tasks).toMatchObject([{ status: { state: "TASK_STATE_CANCELED" } }]);
});

test("at a question to a guest, the owner waits, and can cancel or leave", async ({ skip }) => {
  const { url, approve, asked } = await approvals();
  const { shows, at } = terminal(url, skip, "--bearer", "ann");
  const waiting = /Pay this\?\nThe task waits for someone else[^>]*Waiting\. Ctrl-D leaves\.$/;
  await at(/>$/, "pay", "Enter");
  await shows(waiting);
  await approve("more");
  await at(/Which account\?\n>$/, "mine", "Enter");
  await at(/Paid to mine\n\n>$/, "pay", "Enter");
  await at(waiting, "C-c");
  await at(/\[canceled\]\n\n>$/, "pay", "Enter");
  await at(waiting, "C-d");
  await shows(/--task-id.*exit 0$/s);
  await asked();
}, 60_000);

test("piped lines wait for a guest, who can answer through a pipe too", async () => {
  const { url, asked } = await approvals();
  const owner = runCli(["chat", "-a", url, "--bearer", "ann"], { input: "pay\nhi\n" });
  const as = async (token) => ["chat", "-a", url, "--bearer", token, "--task-id", (await asked()).id];
  const later = startCli(await as("ann"), { input: "hi\n" });
  await later.printed(RegExp(WAITS), "stderr");
  expect(await runCli(await as("boss"), { input: "yes\n" })).toMatchObject({ code: 0, stderr: "" });
  const done = { code: 0, stdout: expect.stringMatching(/Paid: yes.*Hello/s), stderr: expect.stringContaining(WAITS) };
  expect([await owner, await later.ended]).toMatchObject([done, done]);
});

test("Ctrl-C cancels the task of piped input while it waits for a guest", async () => {
  const { url, ann } = await approvals();
  const chat = startCli(["chat", "-a", url, "--bearer", "ann"], { input: "pay\nhi\n" });
  await chat.printed(RegExp(WAITS), "stderr");
  expect((await chat.kill("SIGINT")).code).toBe(130);
  expect((await ann.listTasks()).tasks).toMatchObject([{ status: { state: "TASK_STATE_CANCELED" } }]);
});
