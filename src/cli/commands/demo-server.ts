/** `holdfast demo-server`: an agent with every kind of reply, question and state, each behind one word. */
import { setTimeout as pause } from "node:timers/promises";
import { type DurableTaskHandle, defineAgent, defineSkill, jsonSchema } from "../../index.ts";
import { LOOPBACK, printAddresses, runServer } from "../serving/run.ts";

const ORDER = jsonSchema({
  type: "object",
  properties: {
    item: { type: "string", minLength: 1, description: "What to order" },
    count: { type: "integer", minimum: 1, default: 1 },
    shipping: { enum: ["standard", "express"] },
    gift: { type: "boolean" },
    note: { type: "string" },
  },
  required: ["item", "shipping", "gift"],
});
const APPROVAL = jsonSchema<{ approved: boolean }>({
  type: "object",
  properties: { approved: { type: "boolean" } },
  required: ["approved"],
});
const PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><circle cx="1" cy="1" r="1"/></svg>';

async function* tokens(): AsyncGenerator<string> {
  for (const word of "This answer comes one word at a time, as a language model would write it.".split(/(?<= )/)) {
    yield word;
    await pause(60);
  }
}

async function work(task: DurableTaskHandle, steps: number, each: string): Promise<string> {
  for (let step = 1; step <= steps; step++) {
    await task.progress(`Step ${step} of ${steps}`);
    await task.sleep(each);
  }
  return `Finished ${steps} steps.`;
}

const DEMOS: Record<string, [description: string, run: (task: DurableTaskHandle) => unknown]> = {
  stream: ["Streams text", (task) => task.stream(tokens).then(() => undefined)],
  progress: ["Reports its progress", (task) => work(task, 3, "400ms")],
  slow: ["Works for a minute, to be canceled", (task) => work(task, 60, "1s")],
  data: ["Gives JSON", () => ({ city: "Oslo", celsius: -3, windy: true })],
  files: [
    "Gives two files",
    async (task) => {
      const file = (filename: string, mediaType: string, content: string): Promise<void> =>
        task.artifact({ raw: Buffer.from(content), filename, mediaType }, { name: filename });
      await file("stock.csv", "text/csv", "item,count\nbolt,12\n");
      await file("dot.svg", "image/svg+xml", PICTURE);
    },
  ],
  link: [
    "Gives a file by its URL",
    () => ({ url: "https://example.com/", filename: "example.html", mediaType: "text/html" }),
  ],
  ask: ["Asks a question", async (task) => `Hello, ${await task.ask("What is your name?")}!`],
  form: ["Asks a structured question", async (task) => ({ data: await task.ask("What shall I order?", ORDER) })],
  approve: [
    "Asks a question that only a person may answer",
    async (task) => {
      const { approved } = await task.ask("Spend 5,000 EUR?", APPROVAL, { from: "person" });
      return approved ? "Approved." : task.reject("You declined.");
    },
  ],
  auth: ["Waits for an authorization", (task) => task.needAuth("Sign in first. In this demo, any answer will do.")],
  fail: ["Fails", (task) => task.fail("It failed, as you asked.")],
  reject: ["Rejects the task", (task) => task.reject("It was rejected, as you asked.")],
  cancel: ["Cancels the task itself", (task) => task.cancel("It was called off, as you asked.")],
};

const MENU = [
  "Say one of these words. Anything else is repeated.",
  ...Object.entries(DEMOS).map(([word, [description]]) => `${word}: ${description}`),
  "help: Gives this message, with no task",
].join("\n");

const add = defineSkill({
  id: "add",
  description: "Adds two numbers, as a typed skill",
  input: jsonSchema<{ a: number; b: number }>({
    type: "object",
    properties: { a: { type: "number" }, b: { type: "number" } },
    required: ["a", "b"],
  }),
  output: jsonSchema<{ sum: number }>({ type: "object", properties: { sum: { type: "number" } }, required: ["sum"] }),
  run: ({ input }) => ({ sum: input.a + input.b }),
});

const wordOf = (text: string): string => text.trim().toLowerCase();

function run(task: DurableTaskHandle, word = wordOf(task.text)): unknown {
  // Only `auth` leads to a second turn.
  if (task.history.length > 1) return "You are signed in.";
  const demo = Object.hasOwn(DEMOS, word) ? DEMOS[word] : undefined;
  return demo ? demo[1](task) : task.message.parts;
}

const skills = [
  ...Object.entries(DEMOS).map(([id, [description]]) =>
    defineSkill({ id, description, examples: [id], durable: true, run: (task) => run(task, id) }),
  ),
  add,
];

const demoAgent = defineAgent({
  name: "demo",
  description: 'Shows every kind of reply, question and state. Say "help".',
  durable: true,
  skills,
  reply: ({ text }) => (wordOf(text) === "help" ? MENU : undefined),
  run: (task) => run(task),
});

export function serveDemo({ port, cors }: { port?: number; cors?: string[] }): Promise<void> {
  const options = { port, cors, store: "memory:", singleUser: true, allowHosts: LOOPBACK, drain: 0 };
  return runServer([demoAgent], options, { started: (server) => printAddresses(server, "help") });
}
