import { once } from "node:events";
import { apiKey, defineSkill } from "holdfast-a2a";
import { checkAgent, violationsOf } from "holdfast-a2a/conformance";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { publish, serveOfficial } from "../support/official-server.ts";
import { BINDINGS } from "../support/served.ts";
import { checkable, having, idsOf, listening, locked, patientClock, receiver, TOKEN } from "./checking.ts";

const echo = (task) => task.text;
const untilCancelled = async (task) => void (await once(task.signal, "abort"));
const quote = defineSkill({ id: "quote", description: "Prices", input: z.object({ sku: z.string() }), run: () => "5" });
const extensions = [{ uri: "urn:test:needed", required: true }];
const key = apiKey((given) => (given === TOKEN ? { id: "ada" } : undefined));

describe("a correct agent has no finding", () => {
  test.each([
    ["that echoes", { run: echo }, {}, ["blocking", "stream-end", "webhook", "bindings-agree", "error-form"]],
    ["with bare replies", { mayReply: true, run: (task) => task.reply("hi") }, {}, ["send", "stream-order"]],
    [
      "that asks",
      { durable: true, run: (task) => task.ask("Which?") },
      {},
      ["context-mismatch", "cancel", "subscribe"],
    ],
    ["that fails", { run: () => Promise.reject(new Error("no")) }, {}, ["cancel-ended"]],
    ["with a token", { run: echo, auth: locked, extendedCard: {} }, { token: TOKEN }, ["auth-wrong", "list-pages"]],
    ["with an API key", { run: echo, auth: key }, { apiKey: TOKEN }, ["auth-missing", "auth-wrong"]],
    ["with typed skills only", { skills: [quote] }, {}, ["no-parts"]],
    ["with two typed skills", { skills: [quote, { ...quote, id: "order" }] }, {}, ["no-parts"]],
    ["with typed skills, given data", { skills: [quote] }, { message: [{ data: { sku: "a" } }] }, ["blocking"]],
    ["with declared modes", { run: () => "seen", inputModes: ["image/png"] }, {}, ["media-type", "blocking"]],
    ["with a required extension", { run: echo, extensions }, {}, ["extension-required", "blocking"]],
  ])("%s", async (_, agent, how, exercised) => {
    const report = await (await checkable(agent)).check(how);
    expect(having("failed", report)).toEqual([]);
    expect(report).toMatchObject({ verdict: "passed", leftBehind: [] });
    expect(idsOf("passed", report)).toEqual(expect.arrayContaining(exercised));
    const refusing = having("passed", report).filter(({ id }) => id === "no-parts");
    expect(refusing.map(({ target }) => target.split(" ")[0])).toEqual(BINDINGS);
  });

  test("that is slow, and none of its tasks is left running", async () => {
    const agent = await checkable({ run: untilCancelled, auth: locked });
    patientClock();
    const report = await agent.check({ token: TOKEN, patience: "1s", bindings: ["GRPC"] });
    expect(having("failed", report)).toEqual([]);
    expect(idsOf("skipped", report)).toEqual(expect.arrayContaining(["blocking", "stream-end"]));
    const { tasks } = await (await agent.client({ token: TOKEN })).listTasks({});
    expect(new Set(tasks.map(({ status }) => status.state))).toEqual(new Set(["TASK_STATE_CANCELED"]));
  }, 30_000);
});

test("the official SDK is found to accept a message with no parts, on every binding", async () => {
  const official = await serveOfficial({
    async execute({ taskId: id, contextId }, bus) {
      publish(bus, { task: { id, contextId, status: { state: "TASK_STATE_WORKING" } } });
      publish(bus, { statusUpdate: { taskId: id, contextId, status: { state: "TASK_STATE_COMPLETED" } } });
      bus.finished();
    },
    cancelTask: async () => {},
  });
  onTestFinished(official.close);
  const report = await checkAgent(official.url, { webhookUrl: (await receiver()).webhookUrl });
  const found = having("failed", report).filter(({ id }) => id === "no-parts");
  expect(report.verdict).toBe("failed");
  expect(found).toHaveLength(3);
  for (const finding of found) {
    expect(finding).toMatchObject({ level: "MUST", section: "3.3.2", fix: expect.stringContaining("invalid params") });
    expect(finding.sent).toContain('"parts":[]');
    expect(finding.received).toContain("TASK_STATE_");
  }
});

test("without credentials the check is incomplete, and still tries the lock", async () => {
  const report = await (await checkable({ run: echo, auth: locked })).check();
  expect(report.verdict).toBe("incomplete");
  expect(report.shortfalls.map(({ kind }) => kind)).toEqual(["credentials", "credentials", "credentials"]);
  expect(idsOf("passed", report)).toEqual(expect.arrayContaining(["auth-missing", "auth-wrong"]));
});

test("an abort cleans up what was started, and rejects", async () => {
  const agent = await checkable({ run: untilCancelled, auth: locked });
  const stopping = new AbortController();
  const onResult = ({ id }) => id === "send" && stopping.abort(new Error("Enough"));
  await expect(agent.check({ token: TOKEN, signal: stopping.signal, onResult })).rejects.toThrow("Enough");
  const { tasks } = await (await agent.client({ token: TOKEN })).listTasks({});
  expect(tasks.map(({ status }) => status.state)).toEqual(["TASK_STATE_CANCELED"]);
});

describe("against an agent that answers nothing", () => {
  async function silent(protocolVersion = "1.0") {
    const heard = [];
    const host = await listening((request) => heard.push(request.url));
    const supportedInterfaces = [{ url: `http://${host}/`, protocolBinding: "JSONRPC", protocolVersion }];
    const skills = [{ id: "a", name: "a", description: "a", tags: ["a"] }];
    const modes = { defaultInputModes: ["text/plain"], defaultOutputModes: ["text/plain"] };
    const card = { name: "mute", description: "Hangs", version: "1", capabilities: {}, skills, supportedInterfaces };
    return { heard, card: { ...card, ...modes } };
  }

  test.each([{ patience: 50 }, { timeout: "2s" }])("it ends, within %o", async (bound) => {
    const report = await checkAgent((await silent()).card, bound);
    expect(report).toMatchObject({ verdict: "incomplete", shortfalls: [{ kind: "timeout" }] });
  });

  test("a token is hidden even where a quote of the answer cuts it short", async () => {
    const { card } = await silent();
    const host = await listening(({ method }, response) => {
      card.supportedInterfaces[0].url = `http://${host}/`;
      if (method === "GET") response.end(JSON.stringify(card));
      else response.writeHead(401).end(`${"x".repeat(188)}${TOKEN}`);
    });
    const [{ reason }] = (await checkAgent(host, { token: TOKEN })).shortfalls;
    expect(reason).toContain('x[hidden]"');
  });

  test("an interface of 0.3 is sent nothing, and cannot make a pass", async () => {
    const { card, heard } = await silent("0.3");
    const report = await checkAgent(card);
    expect(report.verdict).toBe("incomplete");
    expect(report.results.at(-1).reason).toContain("Only A2A 1.0");
    expect(heard).toEqual([]);
  });

  test("credentials do not follow the card to another origin", async () => {
    const { card, heard } = await silent();
    const host = await listening((_, response) => response.end(JSON.stringify(card)));
    const report = await checkAgent(host, { token: TOKEN });
    expect(report.shortfalls).toMatchObject([{ kind: "credentials", reason: expect.stringContaining("not sent") }]);
    expect(heard).toEqual([]);
  });
});

test("the violations of one event name each field", () => {
  const status = {
    state: "working",
    timestamp: "2030-01-01T09:00:00+01:00",
    message: { role: "ROLE_AGENT", parts: [{ raw: "!" }, {}] },
  };
  const found = violationsOf("sendStreamingMessage", { statusUpdate: { task_id: "t", final: true, status } });
  expect(found.map(({ level, field }) => `${level} ${field.replace("statusUpdate.", "")}`)).toEqual([
    "MUST task_id",
    "SHOULD final",
    "MUST status.state",
    "MUST status.timestamp",
    "MUST status.message.parts[0].raw",
    "MUST status.message.parts[1]",
    "MUST status.message.messageId",
    "MUST contextId",
  ]);
  expect(violationsOf("listTasks", {})).toHaveLength(4);
  expect(violationsOf("listTasks", {}, { protobuf: true })).toEqual([]);
});
