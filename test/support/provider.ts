// A loopback imitation of OpenAI's two APIs, which answers as a test's script says.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { chatCompletions } from "./provider/chat-completions.ts";
import { responses } from "./provider/responses.ts";

/** A reply that calls one tool. */
export const calling = (name, input = {}) => ({ calls: [{ name, input }] });

/** Picks a reply by how many the request already has. So a call that is repeated after a crash gets the same one. */
export const inOrder =
  (...replies) =>
  (request) =>
    replies[Math.min(request.responses, replies.length - 1)];

/**
 * `script(request)` gives a text, `{ status, retryAfter }`, or `{ text, reasoning, calls, items, until, end }`. The end of a stream
 * waits for `until`, and `end` spoils it: "cut", "reset", "hang", "error" or "length". It stops when the test ends.
 */
export async function startProvider(script, onEnd = onTestFinished) {
  const requests = [];
  const apis = { "/v1/chat/completions": chatCompletions, "/v1/responses": responses() };
  const server = createServer(async (incoming, outgoing) => {
    const api = apis[incoming.url];
    const body = await json(incoming).catch(() => undefined);
    if (!api || !body) return refuse(outgoing, { status: 404 });
    const items = api.read(body);
    const request = describe(api.name, body, items);
    requests.push(request);
    outgoing.on("close", () => Object.assign(request, { closed: true }));
    const given = isPaired(items) ? await script(request) : { status: 400 };
    const reply = typeof given === "string" ? { text: given } : given;
    if (reply.status) return refuse(outgoing, reply);
    const calls = (reply.calls ?? []).map(({ name, input = {}, id }, index) => ({
      id: id ?? `call_${request.responses}_${index}`,
      name,
      arguments: typeof input === "string" ? input : JSON.stringify(input),
    }));
    const words = reply.text ? reply.text.split(/(?<= )/) : [];
    await answer(outgoing, body, reply, api.write({ ...reply, calls, words, model: body.model }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onEnd(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests };
}

const FROM_MODEL = ["assistant", "reasoning", "call"];

function describe(api, body, items) {
  const names = new Map();
  const transcript = items.map(({ kind, id, name, text }) => {
    if (kind === "result") return `result ${names.get(id)}: ${text}`;
    if (kind !== "call") return `${kind}: ${text}`;
    names.set(id, name);
    return `call ${name} ${text}`;
  });
  const isModels = (item) => FROM_MODEL.includes(item?.kind);
  return {
    api,
    body,
    model: body.model,
    tools: (body.tools ?? []).map((tool) => tool.function?.name ?? tool.name ?? tool.type),
    transcript,
    responses: items.filter((item, index) => isModels(item) && !isModels(items[index - 1])).length,
    closed: false,
  };
}

/** Whether each call has one result, before the user speaks again. */
function isPaired(items) {
  const open = new Set();
  for (const { kind, id } of items) {
    if (kind === "call") open.add(id);
    if (kind === "result" && !open.delete(id)) return false;
    if (kind === "user" && open.size > 0) return false;
  }
  return open.size === 0;
}

function refuse(outgoing, { status, retryAfter }) {
  const type = status >= 500 ? "server_error" : status === 429 ? "rate_limit_error" : "invalid_request_error";
  outgoing.writeHead(status, { "content-type": "application/json", ...(retryAfter && { "retry-after": retryAfter }) });
  outgoing.end(JSON.stringify({ error: { message: `provider-secret ${status}`, type, param: null, code: null } }));
}

async function answer(outgoing, { stream }, { until, end }, { whole, events, last, failure }) {
  const send = (event) =>
    new Promise((sent) => {
      const data = typeof event === "string" ? event : JSON.stringify(event);
      outgoing.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${data}\n\n`, sent);
    });
  outgoing.setHeader("content-type", stream ? "text/event-stream" : "application/json");
  if (stream) for (const event of events) await send(event);
  await until;
  if (end === "hang") return;
  if (end === "reset" || (end === "cut" && !stream)) return void outgoing.destroy();
  if (!stream) return end === "error" ? refuse(outgoing, { status: 500 }) : void outgoing.end(JSON.stringify(whole));
  if (end === "error") await send(failure);
  else if (end !== "cut") for (const event of last) await send(event);
  outgoing.end();
}
