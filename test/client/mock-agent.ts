import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export const CARD_PATH = "/.well-known/agent-card.json";

export const taskIn = (state, more = {}) => ({
  id: "t1",
  contextId: "c1",
  status: { state: `TASK_STATE_${state}` },
  ...more,
});

export const statusUpdate = (state) => ({
  statusUpdate: { taskId: "t1", contextId: "c1", status: { state: `TASK_STATE_${state}` } },
});

export const chunk = (words) => ({
  artifactUpdate: { taskId: "t1", contextId: "c1", artifact: { artifactId: "a1", parts: [{ text: words }] } },
});

export function cardAt(url, protocolBinding = "JSONRPC", more = {}) {
  return {
    name: "mock",
    capabilities: { streaming: true },
    supportedInterfaces: [{ url, protocolBinding, protocolVersion: "1.0", ...more }],
  };
}

/** A loopback server that lasts for one test, and keeps every request that `handle` was given. */
export async function mockServer(handle) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const sent = await text(incoming);
    const body = sent ? JSON.parse(sent) : undefined;
    const request = { method: incoming.method, path: incoming.url, headers: incoming.headers, body };
    requests.push(request);
    const json = (value, status = 200, headers = {}) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value));
    const wrap = (result) => (body?.jsonrpc ? { jsonrpc: "2.0", id: body.id, result } : result);
    const emit = (...events) => {
      if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
      const frames = events.map((event) => `data: ${JSON.stringify(wrap(event))}\n\n`);
      return new Promise((written) => response.write(frames.join(""), written));
    };
    await handle({ ...request, url, response, json, emit, reply: (result) => json(wrap(result)) });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url, requests, server };
}

/** A server with a card for one binding. `handle` gets every other request. */
export function mockAgent(binding, handle, more = {}) {
  return mockServer((call) => (call.path === CARD_PATH ? call.json(cardAt(call.url, binding, more)) : handle(call)));
}

/** A `fetch` that touches no network: it serves `card`, answers every call with a finished task, and keeps a log. */
export function mockFetch(card) {
  const calls = [];
  const fetch = async (url, { headers, body }) => {
    calls.push({ url, headers });
    if (url.endsWith(CARD_PATH)) return Response.json(card);
    return Response.json({ jsonrpc: "2.0", id: JSON.parse(body).id, result: { task: taskIn("COMPLETED") } });
  };
  return { fetch, calls };
}

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}
