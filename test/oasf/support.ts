import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

export const SKILL = "language_processing/language_translation";

export const cardNamed = (name, more = {}) => ({
  name,
  description: "Übersetzt <text> & more",
  version: "2.0.0",
  supportedInterfaces: [{ url: `https://${name}.invalid/a2a`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
  capabilities: {},
  defaultInputModes: ["text/plain"],
  defaultOutputModes: ["text/plain"],
  skills: [{ id: "main", name: "Main", description: "Translates", tags: ["words"] }],
  ...more,
});

/** A record as another tool writes it, with no artifact. */
export const recordWith = (card_data, more = {}, name = "integration/a2a") => ({
  schema_version: "1.0.0",
  created_at: "2026-01-01T00:00:00Z",
  modules: [{ name, data: { card_data } }],
  ...more,
});

/** The HTTP face of a Directory, with pages of two. `state.answer` can give a status or a body in place of its own. */
export async function directory(records) {
  const state = { records, requests: [], answer: (_url) => undefined };
  const cidOf = (record) => `b${createHash("sha256").update(JSON.stringify(record)).digest("hex")}`;
  function usual({ pathname, searchParams }) {
    if (pathname !== "/v1/agents")
      return state.records.find((record) => pathname === `/v1/agents/${cidOf(record)}/export`) ?? 404;
    const start = Number(searchParams.get("page_token"));
    const results = state.records.slice(start, start + 2).map((it) => ({ identifier: `urn:ai:dir:cid:${cidOf(it)}` }));
    return { results, nextPageToken: start + 2 < state.records.length ? String(start + 2) : "" };
  }
  const server = createServer((request, response) => {
    const url = new URL(request.url, "http://127.0.0.1");
    state.requests.push({ url, authorization: request.headers.authorization });
    const answer = state.answer(url) ?? usual(url);
    response.writeHead(typeof answer === "number" ? answer : 200).end(JSON.stringify(answer));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(state, { cidOf, url: `http://127.0.0.1:${server.address().port}` });
}
