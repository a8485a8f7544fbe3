import { randomUUID } from "node:crypto";
import { Message } from "@a2a-js/sdk";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { connect } from "../../dist/client/platforms/node.js";
import { publish, serveOfficial } from "../support/official-server.ts";
import { BINDINGS, collect, EXTENSION, interoperates, MEDIA_TYPES, SECRET_SKILL, saying } from "./contract.ts";

const said = (text) => ({ messageId: randomUUID(), role: "ROLE_AGENT", parts: [{ text }] });
const held = new Map();

const executor = {
  async execute({ userMessage, taskId, contextId, task, context }, bus) {
    const message = Message.toJSON(userMessage);
    const { text } = message.parts[0];
    if (text === "reply") return publish(bus, { message: { ...said("Hello"), contextId } });
    const enter = (state, message) =>
      publish(bus, {
        statusUpdate: { taskId, contextId, status: { state, message, timestamp: new Date().toISOString() } },
      });
    const add = (artifact, flags) =>
      publish(bus, { artifactUpdate: { taskId, contextId, artifact: { artifactId: "a", ...artifact }, ...flags } });

    const history = task ? task.history.map(Message.toJSON) : [message];
    publish(bus, { task: { id: taskId, contextId, status: { state: "TASK_STATE_WORKING" }, history } });
    if (text === "ask") return enter("TASK_STATE_INPUT_REQUIRED", said("Which?"));
    if (text === "fail") return enter("TASK_STATE_FAILED", said("No luck"));
    if (text === "hold") {
      await new Promise((resolve) => held.set(taskId, resolve));
      return enter("TASK_STATE_CANCELED");
    }
    if (text === "chunks") {
      for (const text of "abc") add({ parts: [{ text }] }, { append: text !== "a", lastChunk: text === "c" });
    } else {
      for (const uri of context.requestedExtensions ?? []) context.addActivatedExtension(uri);
      add({ parts: message.parts, extensions: context.activatedExtensions });
    }
    enter("TASK_STATE_COMPLETED");
  },
  cancelTask: async (taskId) => held.get(taskId)(),
};

const capabilities = { streaming: true, pushNotifications: true, extendedAgentCard: true };
const SETUP = {
  card: { capabilities: { ...capabilities, extensions: [{ uri: EXTENSION }] }, defaultInputModes: MEDIA_TYPES },
  extendedCard: { skills: [SECRET_SKILL] },
};

describe.each(BINDINGS)("our client, calling the official server over %s", (binding) => {
  let server: Awaited<ReturnType<typeof serveOfficial>>;
  let client: Awaited<ReturnType<typeof connect>>;

  beforeAll(async () => {
    server = await serveOfficial(executor, SETUP);
    client = await connect(server.url, { binding });
  });
  afterAll(async () => {
    client.close();
    await server.close();
  });

  async function connectTo(capabilities) {
    const other = await serveOfficial(executor, { card: { capabilities } });
    const agent = await connect(other.url, { binding });
    onTestFinished(() => {
      agent.close();
      return other.close();
    });
    return agent;
  }

  interoperates(
    () => client,
    (error) => error.code ?? error,
  );

  it("hears which extensions were activated", async () => {
    const heard = [];
    await client.send("hello", { extensions: [EXTENSION], onExtensions: (uris) => heard.push(...uris) });
    expect(heard).toEqual([EXTENSION]);
  });

  it("is refused a version that the server does not speak", async () => {
    const call = client.getTask({ id: "t" }, { headers: { "a2a-version": "9.9" } });
    await expect(call).rejects.toMatchObject({ code: "VERSION_NOT_SUPPORTED" });
  });

  it("is refused what the card does not offer", async () => {
    const agent = await connectTo({ extendedAgentCard: true });
    const refused = (call, code) => expect(call).rejects.toMatchObject({ code });
    await refused(collect(agent.sendStreamingMessage(saying("hello"))), "UNSUPPORTED_OPERATION");
    await refused(agent.listTaskPushNotificationConfigs({ taskId: "t" }), "PUSH_NOTIFICATION_NOT_SUPPORTED");
    await refused(agent.getExtendedAgentCard(), "EXTENDED_AGENT_CARD_NOT_CONFIGURED");
  });

  it("is refused without a required extension", async () => {
    const agent = await connectTo({ extensions: [{ uri: EXTENSION, required: true }] });
    await expect(agent.send("hello")).rejects.toMatchObject({ code: "EXTENSION_SUPPORT_REQUIRED" });
  });
});

describe.each(BINDINGS)("our client, calling the official server's layer for 0.3 over %s", (binding) => {
  let server: Awaited<ReturnType<typeof serveOfficial>>;
  let client: Awaited<ReturnType<typeof connect>>;

  beforeAll(async () => {
    server = await serveOfficial(executor, { ...SETUP, version: "0.3" });
    client = await connect(server.url, { binding, version: "0.3" });
  });
  afterAll(async () => {
    client.close();
    await server.close();
  });

  interoperates(
    () => client,
    (error) => error.code ?? error,
    // By default it calls webhooks in 1.0. Its proto has no metadata or name on a part.
    binding === "JSONRPC" ? ["listing"] : ["listing", "part details"],
  );
});
