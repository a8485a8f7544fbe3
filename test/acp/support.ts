import { createRequire } from "node:module";
import { served } from "../support/served.ts";

// Its ES module build does not load in Node.
const { Client, Message } = createRequire(import.meta.url)("acp-sdk") as typeof import("acp-sdk");

export function acpAt(base: string, token?: string) {
  const authorized = (url, init?) =>
    fetch(url, { ...init, headers: { ...(token && { authorization: `Bearer ${token}` }), ...init?.headers } });
  async function call(path: string, body?: unknown, headers = {}) {
    const post = { method: "POST", body: typeof body === "string" ? body : JSON.stringify(body) };
    const response = await authorized(base + path, {
      ...(body !== undefined && post),
      headers: { "content-type": "application/json", ...headers },
    });
    return { status: response.status, headers: response.headers, body: await response.json() };
  }
  /** A session's messages, loaded from its URLs and checked by the client's own model. */
  async function history(id: string) {
    const { body } = await call(`/sessions/${id}`);
    return Promise.all(body.history.map(async (url) => Message.parse(await (await authorized(url)).json())));
  }
  return { acp: new Client({ baseUrl: base, fetch: authorized }), call, history };
}

export async function servedAcp(agents, options = {}) {
  const server = await served(agents, { acp: true, ...options });
  const as = (token?: string) => acpAt(`${server.url}/acp`, token);
  return { server, as, ...as() };
}

export const says = (content: string, role = "user") => Message.parse({ role, parts: [{ content }] });
export const answer = (content: string) => ({ type: "message" as const, message: says(content) });
export const words = (messages) => messages.map(({ parts }) => parts.map(({ content }) => content).join("|"));
export const types = (events) => events.map(({ type }) => type);

export const asker = {
  name: "asker",
  description: "Asks once",
  run: (task) => (task.history.length === 1 ? task.needInput("Who?") : `Hello ${task.text}`),
};
