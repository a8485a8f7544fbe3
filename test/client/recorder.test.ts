import { apiKey, bearer, connect, readCard } from "holdfast-a2a";
import { resendRequest } from "holdfast-a2a/toolkit";
import { expect, onTestFinished, test } from "vitest";
import { echo, served } from "../support/served.ts";

const TOKEN = "s3cret-t0ken";
const BINDINGS = ["JSONRPC", "HTTP+JSON", "GRPC"];
const locked = () => served({ ...echo, auth: bearer((token) => (token === TOKEN ? { id: "ann" } : undefined)) });

function recorder() {
  const log = [];
  function onRequest(request) {
    const entry = { request, messages: [], ends: [] };
    log.push(entry);
    return {
      onResponse: ({ status }) => Object.assign(entry, { status }),
      onMessage: (message) => entry.messages.push(message),
      onEnd: (error) => entry.ends.push(error),
    };
  }
  return { log, onRequest };
}

async function recording(url, options) {
  const { log, onRequest } = recorder();
  const client = await connect(url, { ...options, onRequest });
  onTestFinished(client.close);
  return { client, log };
}

/** All that a logger would print. */
const shown = (log) => JSON.stringify(log.map(({ request, messages }) => [request, messages.map(({ body }) => body)]));

test.each(BINDINGS)("the card, a stream and a failure are recorded over %s, without the token", async (binding) => {
  const { client, log } = await recording((await locked()).url, { binding, token: TOKEN });
  const events = [];
  for await (const event of client.stream(`My token is ${TOKEN}`)) events.push(event);
  await expect(client.getTask({ id: "nope" })).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });

  const [card, stream, failure] = log;
  expect(log).toHaveLength(3);
  expect(card).toMatchObject({ request: { method: "GET", call: undefined }, status: 200, ends: [undefined] });
  expect(card.messages[0].json.name).toBe(client.card.name);
  expect(stream.request).toMatchObject({
    call: { operation: "sendStreamingMessage", binding, version: "1.0" },
    headers: { authorization: "Bearer [hidden]" },
    body: expect.stringContaining("My token is [hidden]"),
  });
  expect(stream.messages).toHaveLength(events.length);
  expect(stream.ends).toEqual([undefined]);
  expect(failure.ends).toMatchObject([{ code: "TASK_NOT_FOUND" }]);
  expect(shown(log)).not.toContain(TOKEN);
});

test("a key in the query and a secret field are hidden, a page token is not, and a long body is cut", async () => {
  const auth = apiKey((key) => (key === TOKEN ? { id: "ann" } : undefined), { query: "key" });
  const { client, log } = await recording((await served({ ...echo, auth })).url, { apiKey: TOKEN });
  await client.send({ data: { clientSecret: "abc", pageToken: "next" } });
  expect(log[1].request.url).toMatch(/\?key=%5Bhidden%5D$/);
  expect(log[1].request.body).toContain('{"clientSecret":"[hidden]","pageToken":"next"}');
  await client.send("x".repeat(100_000));
  expect(log[2].request.truncated).toBe(true);
  expect(log[2].request.body).toHaveLength(65_536);
  expect(log[2].messages[0].json.result.task.history[0].parts[0].text).toHaveLength(100_000);
});

test.each(BINDINGS)("a request is sent again over %s, edited, with the credential that it hid", async (binding) => {
  const { url } = await locked();
  const { client, log } = await recording(url, { binding, token: TOKEN });
  await client.send("first", { messageId: "first" });
  const { request } = log[1];
  const again = recorder();
  const changes = { body: request.body.replaceAll("first", "second"), headers: undefined };
  await resendRequest(url, request, { token: TOKEN, changes, onRequest: again.onRequest });
  expect(again.log).toMatchObject([{ request: { call: request.call }, ends: [undefined] }]);
  expect(again.log[0].messages[0].body).toMatch(/TASK_STATE_COMPLETED.*second/);
});

test("a request is sent again only to its interface, and only if it was a call", async () => {
  const { url } = await locked();
  const { client, log } = await recording(url, { token: TOKEN });
  await client.send("hi");
  const other = await served(echo);
  const { log: sent, onRequest } = recorder();
  const resend = ({ request }, changes) => resendRequest(url, request, { token: TOKEN, changes, onRequest });
  await expect(resend(log[1], { url: other.url })).rejects.toThrow("only go to the agent's own address");
  await expect(resend(log[0])).rejects.toThrow("Only a request that has a `call`");
  expect(sent).toEqual([]);
});

test("an address from a stranger is not reached on this machine, unless it is allowed", async () => {
  const { url } = await served(echo);
  await expect(readCard(url, { untrustedAddress: true })).rejects.toThrow("allowHosts");
  const { card } = await readCard(url, { untrustedAddress: true, allowHosts: [new URL(url).host] });
  expect(card.name).toBe(echo.name);
});
