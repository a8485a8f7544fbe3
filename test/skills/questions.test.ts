import { answerPart, questionOf, structuredQuestion, textOf } from "holdfast-a2a";
import * as v from "valibot";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { durable, plain, start, stateOf } from "../agent/support.ts";
import { dataOf } from "./shop.ts";

const URI = "https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1";
const approval = z.object({ approved: z.boolean() });
const asking = (schema, options, more) => start(durable((task) => task.ask("Deploy?", schema, options), more));
const PERSON = { by: "person" };

describe("a structured question", () => {
  it("is on the card, carries its schema, and is answered with data whatever the input modes", async () => {
    const agent = asking(approval, {}, { inputModes: ["text/plain"] });
    expect(agent.card.capabilities.extensions).toContainEqual({ uri: URI, params: { jsonschema_draft: "2020-12" } });
    const task = await agent.send("go");
    expect(task.status.message.parts[1]).toEqual({
      data: expect.objectContaining({ required: ["approved"] }),
      mediaType: "application/schema+json",
      metadata: { [URI]: { type: "input_schema", id: expect.any(String) } },
    });
    const done = await agent.send([{ data: "context" }, answerPart(questionOf(task), { approved: true })], { task });
    expect(dataOf(done)).toEqual({ approved: true });
    expect(questionOf(done)).toBeUndefined();
  });

  it("is asked again under its id, with the reason, until someone types yes", async () => {
    const agent = asking(approval);
    const first = await agent.send("go");
    const task = await agent.send(answerPart(questionOf(first), { approved: 1 }), { task: first });
    expect(questionOf(task)).toEqual({
      ...questionOf(first),
      text: expect.stringMatching(/does not fit: approved.*\nDeploy\?/),
      errors: [{ instanceLocation: "/approved", error: expect.stringContaining("boolean") }],
    });
    await agent.crash();
    expect(dataOf(await agent.send("Yes!", { task }))).toEqual({ approved: true });
  });

  it.each([approval, undefined])("does not have its answer taken for the next question's (%#)", async (next) => {
    const agent = start(durable(async (task) => [await task.ask("One?", approval), await task.ask("Two?", next)]));
    const first = await agent.send("go");
    const answer = answerPart(questionOf(first), { approved: true });
    await agent.send(answer, { taskId: first.id });
    expect(questionOf(await agent.send(answer, { taskId: first.id }))).toMatchObject({
      text: "That answer was given to another question.\nTwo?",
      errors: [],
    });
  });

  it("takes only a person's answer when it is for a person", async () => {
    const agent = asking(approval, { from: "person" });
    let task = await agent.send("go");
    const question = questionOf(task);
    expect(() => answerPart(question, { approved: true })).toThrow("A person must answer");
    const byModel = answerPart({ ...question, needsPerson: false }, { approved: true }, { by: "agent" });
    for (const answer of ["yes", { approved: true }, byModel]) {
      task = await agent.send(answer, { task });
      expect(questionOf(task)).toEqual({ ...question, text: expect.stringContaining("A person must answer") });
    }
    const done = await agent.send(answerPart(question, { approved: false }, PERSON), { task });
    expect(dataOf(done)).toEqual({ approved: false });
  });

  it("asks a person for text when there is no schema", async () => {
    const agent = asking(undefined, { from: "person" });
    const task = await agent.send("go");
    expect(textOf(await agent.send(answerPart(questionOf(task), "later", PERSON), { task }))).toBe("later");
  });

  it("is checked by a schema that cannot be published", async () => {
    const agent = asking(v.number());
    const task = await agent.send("many", { task: await agent.send("go") });
    expect(questionOf(task)).toMatchObject({ schema: {}, errors: [{ instanceLocation: "" }] });
    expect(dataOf(await agent.send("7", { task }))).toBe(7);
  });
});

describe.each([
  ["plain", plain],
  ["durable", durable],
])("a question that a %s agent passes up", (_, define) => {
  const calling = (peer, options) => start(define(async (task) => dataOf(await task.call(peer, "go", options))));

  it("keeps its schema, its asker and its need of a person, under an id of this task", async () => {
    const deployer = asking(approval, { from: "person" }, { name: "Deployer" });
    let theirs;
    const onQuestion = (task) => {
      theirs = questionOf(task);
      return { approved: true };
    };
    const agent = calling(calling(deployer, { onQuestion }));
    let task = await agent.send("go");
    const question = questionOf(task);
    expect(question).toMatchObject({ text: "Deploy?", schema: theirs.schema, needsPerson: true, askedBy: "Deployer" });
    expect(question.id).not.toBe(theirs.id);
    task = await agent.send("yes", { task });
    expect(textOf(task)).toContain("A person must answer");
    task = await agent.send(answerPart(theirs, { approved: true }, PERSON), { task });
    expect(textOf(task)).toContain("another question");
    task = await agent.send(answerPart(question, { approved: 1 }, PERSON), { task });
    expect(questionOf(task)).toMatchObject({ id: question.id, errors: [{ instanceLocation: "/approved" }] });
    task = await agent.send(answerPart(question, { approved: false }, PERSON), { task });
    expect(dataOf(task)).toEqual({ approved: false });
  });

  it("is answered by a typed yes, or by onQuestion, when anyone may", async () => {
    const agent = calling(asking(approval));
    expect(dataOf(await agent.send("yes", { task: await agent.send("go") }))).toEqual({ approved: true });
    const task = await calling(asking(approval), { onQuestion: () => ({ approved: true }) }).send("go");
    expect(stateOf(task)).toBe("COMPLETED");
  });
});

describe("a structured question from a plain handler", () => {
  function askingPlainly(options?) {
    const question = structuredQuestion("Deploy?", approval, options);
    return start(
      plain(async (task) => {
        const answer = await question.read(task);
        return answer.again ? task.needInput(answer.again) : answer.value;
      }),
    );
  }

  it("is not answered by the opening message, and is asked again under its id until the answer fits", async () => {
    const agent = askingPlainly();
    const first = await agent.send("yes");
    expect(questionOf(first)).toMatchObject({ text: "Deploy?", schema: { required: ["approved"] } });
    const task = await agent.send("perhaps", { task: first });
    expect(questionOf(task)).toMatchObject({ id: questionOf(first).id, errors: [{ instanceLocation: "/approved" }] });
    await agent.crash();
    expect(dataOf(await agent.send("yes", { task }))).toEqual({ approved: true });
  });

  it("refuses the answer to another question, and a model's where a person is wanted", async () => {
    const agent = askingPlainly({ from: "person" });
    const task = await agent.send("go");
    const value = { approved: true };
    const late = answerPart({ id: "earlier", needsPerson: true }, value, PERSON);
    expect(textOf(await agent.send(late, { taskId: task.id }))).toContain("another question");
    expect(textOf(await agent.send("yes", { taskId: task.id }))).toContain("A person must answer");
    expect(dataOf(await agent.send(answerPart(questionOf(task), value, PERSON), { taskId: task.id }))).toEqual(value);
  });
});

describe("an answer", () => {
  const coerced = z.object({ approved: z.coerce.boolean() });
  async function answered(schema, answer, options) {
    const agent = asking(schema, options);
    return agent.send(answer, { task: await agent.send("go") });
  }

  it.each([
    ["no", false],
    ["0", false],
    ["Yes", true],
  ])("of %j means what it says under a schema that coerces", async (text, approved) => {
    expect(dataOf(await answered(coerced, text))).toEqual({ approved });
  });

  it.each([
    ["not now", "expected yes or no", coerced],
    ["yes", "expected a number", z.coerce.number()],
    ["null", "expected a number", z.coerce.number()],
    ["No", "expected a date", z.coerce.date()],
    ["9007199254740993", "expected number", z.number()],
    ["reject", "expected boolean", z.object({ reject: z.boolean() })],
    [{ approved: true }, "expected text", undefined],
  ])("of %j is asked for again: %s", async (answer, reason, schema) => {
    const task = await answered(schema, answer);
    expect([stateOf(task), textOf(task)]).toEqual(["INPUT_REQUIRED", expect.stringContaining(reason)]);
  });

  it("needs no text where the handler takes the whole message", async () => {
    const { message } = dataOf(await answered(undefined, { approved: true }, { details: true }));
    expect(message.parts).toEqual([{ data: { approved: true } }]);
  });
});
