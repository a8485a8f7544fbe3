import { createHash } from "node:crypto";
import { connect, defineSkill, questionOf, textOf } from "holdfast-a2a";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { BINDINGS, echo, served } from "../support/served.ts";
import { shop } from "./client-shop.ts";

const ORDER = { sku: "X-1", count: 2 };
const shopClient = async (how = {}) => (await served(shop)).client(how);

test.each([...BINDINGS.map((binding) => ({ binding })), { version: "0.3" }])(
  "a skill gives its output with %o",
  async (how) => {
    const client = await shopClient(how);
    expect(await client.skill("quote", ORDER)).toEqual({ total: 6 });
    expect(await client.skill("hours", undefined)).toBe("9 to 5");
  },
);

test("the files of a result are in an untyped output, and in the reply beside a typed one", async () => {
  const file = { raw: "AAE=", filename: "chart.png" };
  const untyped = defineSkill({ id: "draw", description: "Draws", run: () => [{ text: "A chart" }, file] });
  const typed = defineSkill({
    id: "count",
    description: "Counts and draws",
    output: z.number(),
    async run(task) {
      await task.artifact(file);
      return 2;
    },
  });
  const client = await (await served({ name: "charts", description: "Charts", skills: [untyped, typed] })).client();
  expect(await client.skill("draw", "sales")).toEqual([{ text: "A chart" }, file]);
  const onReply = vi.fn();
  expect(await client.skill("count", "sales", { onReply })).toBe(2);
  expect(await client.files(onReply.mock.lastCall[0])).toMatchObject([{ filename: "chart.png" }]);
});

test("a wrong input or id is refused before anything is sent", async () => {
  const unary = vi.fn();
  const client = await shopClient({ interceptors: [{ unary }] });
  await expect(client.skill("quote", { ...ORDER, count: 0 })).rejects.toMatchObject({
    code: "INVALID_PARAMS",
    field: "input.count",
  });
  await expect(client.skill("qoute", ORDER)).rejects.toThrow('It has ["quote","order","hours"]');
  expect(unary).not.toHaveBeenCalled();
});

test("a task that does not complete is an error that holds the task", async () => {
  await expect((await shopClient()).skill("quote", { ...ORDER, sku: "X-0" })).rejects.toMatchObject({
    name: "SkillError",
    message: "The skill quote gave no output (rejected): Sold out",
    task: { status: { state: "TASK_STATE_REJECTED" } },
  });
});

test("with onEvent the call streams", async () => {
  const said = [];
  const output = await (await shopClient()).skill("quote", ORDER, { onEvent: (event) => said.push(textOf(event)) });
  expect(output).toEqual({ total: 6 });
  expect(said).toContain("Adding up");
});

test("a wrong answer is asked for again, with the reason", async () => {
  const onQuestion = ({ errors }) => ({ value: { approved: errors.length > 0 || "maybe" } });
  expect(await (await shopClient()).skill("order", "cheap", { onQuestion })).toBe(true);
});

test("a program that keeps giving a wrong answer is stopped", async () => {
  const onQuestion = vi.fn(() => ({ value: 7 }));
  await expect((await shopClient()).skill("order", "cheap", { onQuestion })).rejects.toThrow("input required");
  expect(onQuestion).toHaveBeenCalledTimes(50);
});

test("an unanswered question is taken up later, and only by a person if it says so", async () => {
  const client = await shopClient();
  const { task } = await client.skill("order", "dear").catch((error) => error);
  const answer = (by) =>
    client.skill("order", "dear", { resume: task.id, onQuestion: () => ({ value: { approved: true }, by }) });
  await expect(answer("agent")).rejects.toThrow("A person must answer");
  expect(await answer("person")).toBe(true);
});

/** A client whose card has this for the output of `quote`. A stub stands in for the host of the schemas. */
async function promising(entry, document = "") {
  const card = structuredClone((await shopClient()).card);
  const { schemas } = card.capabilities.extensions.find(({ params }) => params?.schemas).params;
  schemas[1] = { mediaType: schemas[1].mediaType, ...entry };
  const stub = async (url, init) => (String(url).startsWith("https:") ? new Response(document) : fetch(url, init));
  return connect(card, { fetch: stub, resolve: async () => [] });
}

test("an output that breaks the card's promise is refused", async () => {
  const client = await promising({ schema: { required: ["currency"] } });
  await expect(client.skill("quote", ORDER)).rejects.toMatchObject({
    code: "INVALID_AGENT_RESPONSE",
    field: "output.currency",
  });
});

test("a schema at a URL is used by its fragment, and only if its digest matches", async () => {
  const $defs = { quote: { properties: { total: { $ref: "#/$defs/small" } } }, small: { maximum: 10 } };
  const document = JSON.stringify({ $defs });
  const digest = `sha256-${createHash("sha256").update(document).digest("base64")}`;
  const entry = { url: "https://schemas.test/shop.json#/$defs/quote", digest };
  const client = await promising(entry, document);
  expect(await client.skill("quote", ORDER)).toEqual({ total: 6 });
  await expect(client.skill("quote", { ...ORDER, count: 9 })).rejects.toThrow("output.total must be <= 10");
  await expect((await promising(entry, `${document} `)).skill("quote", ORDER)).rejects.toThrow("digest");
  await expect((await promising({ ...entry, digest: "md5-x" }, document)).skill("quote", ORDER)).rejects.toThrow(
    "digest",
  );
});

test("a schema's URL goes through the guard", async () => {
  const bystander = await served(echo);
  const { card } = await promising({ url: `https://schemas.test:${new URL(bystander.url).port}/shop.json` });
  const elsewhere = structuredClone(card);
  elsewhere.supportedInterfaces = [{ ...card.supportedInterfaces[0], url: "https://shop.test/" }];
  const client = await connect(elsewhere, { resolve: async () => ["127.0.0.1"] });
  await expect(client.skill("quote", ORDER)).rejects.toThrow(/schemas\.test.*allow/is);
});

test("task.call gives a skill's output, passes its question up, and orders once across replays", async () => {
  const run = vi.fn(() => 5);
  const count = defineSkill({ id: "count", description: "Counts", input: z.string(), output: z.number(), run });
  const { url } = await served({ ...shop, skills: [...shop.skills, count] });
  const buyer = await served({
    ...echo,
    durable: true,
    run: async (task) =>
      `${await task.call(url, "x", { skill: "count" })} ${await task.call(url, "cheap", { skill: "order" })}`,
  });
  const client = await buyer.client();
  const task = await client.send("go");
  expect(questionOf(task).text).toBe("Approve?");
  expect(textOf(await client.send("yes", { task }))).toBe("5 true");
  expect(run).toHaveBeenCalledOnce();
});
