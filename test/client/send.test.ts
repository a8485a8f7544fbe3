import { expect, test } from "vitest";
import { createClient } from "../../dist/client/create-client.js";
import { QUESTION_KEY } from "../../dist/protocol/content.js";
import { cardAt, taskIn } from "./mock-agent.ts";

/** What reaches the transport for one `send`. */
async function sent(content, options?, clientOptions?) {
  let seen = {};
  const unary = async (_, request, { headers }) => {
    seen = { ...JSON.parse(JSON.stringify(request)), headers };
    return { task: taskIn("COMPLETED") };
  };
  await createClient({ card: cardAt("memory:"), transport: { unary }, ...clientOptions }).send(content, options);
  return seen;
}

const fresh = { messageId: expect.stringMatching(/^[\da-f-]{36}$/), role: "ROLE_USER", parts: [{ text: "hi" }] };
const question = { messageId: "q1", contextId: "c1", role: "ROLE_AGENT", parts: [{ text: "Sure?" }] };

test("text becomes a user's message with a new id", async () => {
  expect(await sent("hi")).toEqual({ message: fresh, headers: { "a2a-version": "1.0" } });
});

test("after a question, a message carries both ids and names the question", async () => {
  const task = taskIn("", { status: { state: "TASK_STATE_INPUT_REQUIRED", message: question } });
  expect((await sent("hi", { task, metadata: { k: null } })).message).toEqual({
    ...fresh,
    taskId: "t1",
    contextId: "c1",
    metadata: { [QUESTION_KEY]: "q1", k: null },
  });
});

test("after a finished task or a bare Message, it carries only the context", async () => {
  for (const task of [taskIn("COMPLETED"), taskIn("FAILED"), question]) {
    expect((await sent("hi", { task })).message).toEqual({ ...fresh, contextId: "c1" });
  }
});

test("a whole Message is sent as it is", async () => {
  expect((await sent(question)).message).toEqual(question);
});

test("options go to the message and to the configuration", async () => {
  const ids = { messageId: "m", taskId: "t", contextId: "c", referenceTaskIds: ["r"] };
  const configuration = { returnImmediately: false, historyLength: 0, acceptedOutputModes: ["text/plain"] };
  expect(await sent("hi", { ...ids, ...configuration, webhook: new URL("https://hook.test/") })).toMatchObject({
    message: ids,
    configuration: { ...configuration, taskPushNotificationConfig: { url: "https://hook.test/" } },
  });
});

test("a call's headers replace the client's in any letter case, and its extensions add to them", async () => {
  const call = { headers: { Authorization: "Basic b" }, extensions: ["urn:b"] };
  expect((await sent("hi", call, { token: "a", extensions: ["urn:a"] })).headers).toEqual({
    "a2a-version": "1.0",
    "a2a-extensions": "urn:a, urn:b",
    authorization: "Basic b",
  });
});
