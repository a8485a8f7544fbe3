import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { bearer, defineSkill, skillsOf, textOf, withJsonSchema } from "holdfast-a2a";
import * as v from "valibot";
import { describe, expect, it, vi } from "vitest";
import { z } from "zod";
import { start, stateOf } from "../agent/support.ts";
import { connectOfficial } from "../support/official-client.ts";
import { served } from "../support/served.ts";
import { choosing, dataOf, INPUT, OUTPUT, quote, shopWith } from "./shop.ts";

const SCHEMAS = "https://a2a-protocol.org/extensions/media-type-schemas/v1";
const HINTS = "https://a2a-protocol.org/extensions/skill-invocation-hints/v1";
const skill = (more) => defineSkill({ id: "it", description: "Under test", run: (task) => task.input, ...more });

describe("a typed skill", () => {
  it.each(["JSONRPC", "HTTP+JSON"])("is called by the official client from the card alone, on %s", async (binding) => {
    const { url } = await served(shopWith([quote]));
    const card = await (await fetch(new URL("/.well-known/agent-card.json", url))).json();
    const params = (uri) => card.capabilities.extensions.find((each) => each.uri === uri).params;
    const [{ canonicalInputMode, canonicalOutputMode }] = params(HINTS).skills;
    const { schema } = params(SCHEMAS).schemas.find(({ mediaType }) => mediaType === canonicalInputMode);
    expect(card.skills[0].inputModes).toContain(canonicalInputMode);
    expect(card.skills[0].outputModes).toContain(canonicalOutputMode);
    const data = Object.fromEntries(schema.required.map((field) => [field, "X-17"]));
    const { task } = await (await connectOfficial(url, { binding })).sendMessage({
      message: { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ data, mediaType: canonicalInputMode }] },
      configuration: { acceptedOutputModes: [canonicalOutputMode] },
    });
    expect(task.artifacts[0].parts).toEqual([{ data: { total: 5 }, mediaType: canonicalOutputMode }]);
  });

  it("fails if it streams, where an empty object would pass for its output", async () => {
    const output = z.object({ hits: z.array(z.string()).default([]) });
    const run = async function* () {
      yield "searching";
    };
    const task = await start(shopWith([skill({ output, run })])).send("go", { metadata: { skillId: "it" } });
    expect(textOf(task)).toContain("cannot stream");
  });

  it("refuses wrong input with the field, and stores nothing", async () => {
    const client = await (await served(shopWith([quote]), { singleUser: true })).client();
    await expect(
      client.send([{ text: "Please" }, { data: { sku: "a", counts: [1, "2"] }, mediaType: INPUT }]),
    ).rejects.toMatchObject({
      code: "INVALID_PARAMS",
      field: "message.parts[1].data.counts[1]",
    });
    expect((await client.listTasks({})).tasks).toEqual([]);
  });

  it("takes Valibot's schemas, by its adapter or with a JSON Schema", async () => {
    const input = v.object({ name: v.string() });
    expect(() => shopWith([skill({ input })])).toThrow(/input of the skill it .*valibot.*toStandardJsonSchema/);
    const output = withJsonSchema(input, { type: "object" });
    const agent = start(shopWith([skill({ input: toStandardJsonSchema(input), output })]));
    expect(skillsOf(agent.card)[0]).toMatchObject({
      input: { schema: { required: ["name"] } },
      output: { schema: { type: "object" } },
    });
    expect(dataOf(await agent.send({ name: "Ada" }, choosing("it")))).toEqual({ name: "Ada" });
    await expect(agent.send({ name: 1 }, choosing("it"))).rejects.toMatchObject({
      field: "message.parts[0].data.name",
    });
  });

  it.each([
    [[skill({ input: z.date() })], /has no JSON Schema.*withJsonSchema/],
    [[skill({ input: { type: "object" } })], /must be a Standard Schema/],
    [[skill({ inputSchema: z.string() })], /Use input and output/],
    [[skill({ durable: true })], /needs durable: true/],
    [[skill({ run: undefined })], /needs a run/],
    [[quote, { ...quote, id: "Quote" }], /differs only in case/],
  ])("is refused when it could not work (%#)", (skills, why) => expect(() => shopWith(skills)).toThrow(why));

  it.each([["text"], [{ text: "like a Part" }], [null]])("gives %j as data", async (value) => {
    const agent = start(shopWith([skill({ output: z.json(), run: () => value })]));
    const { artifacts } = await agent.send("", choosing("it"));
    expect(artifacts[0].parts).toEqual([{ data: value, mediaType: "application/vnd.holdfast.it.output+json" }]);
  });

  it("gives only what its schema lets through", async () => {
    const agent = start(shopWith([{ ...quote, run: () => ({ total: 1, cost: 0.2 }) }]));
    expect(dataOf(await agent.send({ sku: "a" }, choosing("quote")))).toEqual({ total: 1 });
  });

  it.each([() => "s3cret", () => {}, (task) => task.complete("s3cret")])(
    "fails on wrong output, unseen (%#)",
    async (run) => {
      const agent = start(shopWith([skill({ output: toStandardJsonSchema(v.number()), run })]));
      const task = await agent.send("go", choosing("it"));
      expect(stateOf(task)).toBe("FAILED");
      expect(JSON.stringify(task)).not.toContain("s3cret");
      expect(agent.logs[0].err.message).toContain("output");
    },
  );

  it("has the same input on every turn and replay", async () => {
    const seen = [];
    const input = z.object({
      id: z.string().default(() => crypto.randomUUID()),
      at: z.string().transform(() => new Date(Math.random() * 1e12)),
      links: z.array(z.string().transform((link) => new URL(link))),
    });
    async function run(task) {
      seen.push({ ...task.input, links: [...task.input.links] });
      task.input.links.length = 0;
      return task.history.length === 1 ? task.needInput("Sure?") : task.ask("Really?");
    }
    const agent = start(shopWith([skill({ input, run })], { durable: true }));
    let task = await agent.send({ at: "now", links: ["https://a.test/"] }, choosing("it"));
    task = await agent.send({ skillId: "other" }, { task });
    await agent.crash();
    expect(textOf(await agent.send("yes", { task }))).toBe("yes");
    expect(seen[0]).toEqual({ id: expect.any(String), at: expect.any(Date), links: [new URL("https://a.test/")] });
    expect(seen).toEqual([seen[0], seen[0], seen[0]]);
  });

  it("gives a repeated message its task, though its input is no longer valid", async () => {
    let open = true;
    const agent = start(shopWith([skill({ input: z.string().refine(() => open) })]));
    const how = { ...choosing("it"), messageId: crypto.randomUUID() };
    const { id } = await agent.send("a", how);
    open = false;
    expect((await agent.send("a", how)).id).toBe(id);
  });
});

describe("selecting a skill", () => {
  const shop = shopWith([quote, { id: "chat", description: "Talks" }], { run: (task) => `run: ${task.text}` });

  it.each([
    [{ data: { sku: "a" }, mediaType: `${INPUT.toUpperCase()}; charset=utf-8` }, {}],
    [{ data: { sku: "a", skillId: "one of its fields" }, mediaType: INPUT }, {}],
    [{ sku: "a" }, choosing("quote")],
    [{ sku: "a" }, { requestMetadata: { skillId: "quote" } }],
    [{ skillId: "quote", sku: "a" }, {}],
    [[{ data: { skillId: "quote" } }, { data: { sku: "a" } }], {}],
    ['{"sku":"a"}', choosing("quote")],
    ["X-17", choosing("quote")],
  ])("works with %j and %j", async (content, how) => {
    expect((await start(shop).send(content, how)).artifacts[0].parts).toEqual([
      { data: { total: 5 }, mediaType: OUTPUT },
    ]);
  });

  it("leaves text, and a skill without a handler, to run", async () => {
    expect(textOf(await start(shop).send("quote"))).toBe("run: quote");
    expect(textOf(await start(shop).send("hi", choosing("chat")))).toBe("run: hi");
  });

  it("lists the skills for an unknown id, with those that only this caller's card has", async () => {
    const extendedCard = ({ id }) => ({ skills: id === "boss" ? [{ id: "audit", description: "Audits" }] : [] });
    const agent = start({ ...shop, auth: bearer((id) => ({ id })), extendedCard });
    expect(textOf(await agent.as({ token: "boss" }).send("hi", choosing("audit")))).toBe("run: hi");
    await expect(agent.as({ token: "ann" }).send("hi", choosing("audit"))).rejects.toMatchObject({
      field: "message.metadata.skillId",
      message: expect.stringContaining("Its skills are quote, chat."),
    });
  });

  it.each([false, true])("is asked for by an agent without run (durable: %s)", async (durable) => {
    const agent = start(shopWith([quote], { durable }));
    let task = await agent.send("hello");
    expect(textOf(task)).toContain("- quote: Prices an item");
    task = await agent.send("quotes?", { task });
    expect(stateOf(task)).toBe("INPUT_REQUIRED");
    await expect(agent.send("quote", { task })).rejects.toThrow(/sku/);
    expect(dataOf(await agent.send("Quote: X-17", { task }))).toEqual({ total: 5 });
  });

  it("needs the skill's scopes in an answer too, before its schema runs and on later turns", async () => {
    const check = vi.fn(() => true);
    const run = (task) => (task.text === "done" ? task.input : task.needInput("More?"));
    const auth = bearer((token) => ({ id: "ann", scopes: [token] }));
    const agent = start(shopWith([skill({ scopes: ["refund"], input: z.string().refine(check), run })], { auth }));
    const [weak, strong] = [agent.as({ token: "read" }), agent.as({ token: "refund" })];
    const denied = { code: "PERMISSION_DENIED" };
    const { id: taskId } = await weak.send("hello");
    await expect(weak.send("it 7a", { taskId })).rejects.toMatchObject(denied);
    expect(check).not.toHaveBeenCalled();
    await strong.send("it 7a", { taskId });
    await expect(weak.send("done", { taskId })).rejects.toMatchObject(denied);
    expect(textOf(await strong.send("done", { taskId }))).toBe("7a");
  });
});

describe("modes", () => {
  const see = skill({ id: "see", inputModes: ["image/*"], outputModes: ["image/png"], run: () => "seen" });
  const shop = shopWith([quote, see], { inputModes: ["text/plain"], outputModes: ["text/*"], run: () => "ran" });
  const image = { raw: "AA==", mediaType: "image/png" };
  const order = { data: { sku: "a" }, mediaType: INPUT };

  it.each([
    ["hi", ["text/markdown"]],
    ["hi", ["*/*"]],
    [order, ["application/json"]],
    [[order, { text: "Soon" }], []],
    [[image, { data: { skillId: "see" } }], ["image/*"]],
  ])("meet for %j and %j", async (content, acceptedOutputModes) => {
    expect(stateOf(await start(shop).send(content, { acceptedOutputModes }))).toBe("COMPLETED");
  });

  it.each([
    [image, {}, "message.parts[0]"],
    [[order, image], {}, "message.parts[1]"],
    ["hi", choosing("see"), "message.parts[0]"],
    ["hi", { acceptedOutputModes: ["image/png"] }, "configuration.acceptedOutputModes"],
    [order, { acceptedOutputModes: ["text/plain"] }, "configuration.acceptedOutputModes"],
  ])("do not meet for %j and %j", async (content, how, field) => {
    await expect(start(shop).send(content, how)).rejects.toMatchObject({ code: "CONTENT_TYPE_NOT_SUPPORTED", field });
  });
});

describe("skillsOf", () => {
  const cardWith = (params, skills) => ({ capabilities: { extensions: [{ uri: SCHEMAS, params }] }, skills });

  it("reads the draft's single form, and a schema by URL", () => {
    const input = { mediaType: "a/in", url: "https://a.test/s.json#/$defs/in", digest: "sha256-AA==" };
    const output = { mediaType: "a/out", schema: true };
    const params = { schemas: [input, output], skills: [{ skillId: "a", canonicalInputMode: "a/in" }] };
    const skills = [{ id: "a", outputModes: ["text/plain", "a/out"] }, { id: "b" }];
    expect(skillsOf(cardWith(params, skills))).toEqual([{ ...skills[0], input, output }, { id: "b" }]);
  });

  it("leaves out what is malformed", () => {
    const schemas = [null, 7, [], { mediaType: 1 }, { mediaType: "a/in", schema: "x", url: "file:///s.json" }];
    const hints = [null, { skillId: "a", canonicalInputMode: "a/in", canonicalOutputMode: {} }, { skillId: "ghost" }];
    expect(skillsOf(cardWith({ schemas, skills: hints }, [{ id: "a" }]))).toEqual([
      { id: "a", input: { mediaType: "a/in" } },
    ]);
    expect(skillsOf(cardWith({ schemas: "x", skills: 3 }, [{ id: "a" }]))).toEqual([{ id: "a" }]);
  });
});
