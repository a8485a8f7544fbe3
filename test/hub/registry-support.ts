import { createServer } from "node:http";
import { registerAgent, searchAgents } from "holdfast-a2a";
import { type HubOptions, serveHub } from "holdfast-a2a/hub";
import { onTestFinished } from "vitest";
import { byName, recordingLogger } from "../support/served.ts";

export const CARD_TYPE = "application/a2a-agent-card+json";

/** Serves whatever JSON is put in `files`, under its path. */
export async function fileServer() {
  const files = new Map<string, unknown>();
  const requests: { path: string; authorization?: string }[] = [];
  const server = createServer(({ url: path, headers }, response) => {
    requests.push({ path, authorization: headers.authorization });
    const file = files.get(path);
    if (typeof file === "string") response.writeHead(302, { location: file }).end();
    else response.writeHead(file ? 200 : 404, { "content-type": "application/json" }).end(JSON.stringify(file ?? {}));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  let count = 0;

  function card(name: string, more = {}) {
    return {
      name,
      description: "Helps",
      version: "1.0.0",
      supportedInterfaces: [{ url: `${url}/rpc/${count++}`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
      capabilities: {},
      defaultInputModes: ["text/plain"],
      defaultOutputModes: ["text/plain"],
      skills: [skill("main")],
      ...more,
    };
  }

  /** Publishes a card, and gives its address. */
  function publish(json: object, path = `/${count++}.json`) {
    files.set(path, json);
    return url + path;
  }
  return { url, files, requests, card, publish, add: (name: string, more = {}) => publish(card(name, more)) };
}

export const skill = (id: string, more = {}) => ({ id, name: id, description: "Works", tags: ["misc"], ...more });

/** A hub that may reach loopback, and takes any token as the publisher of that name. */
export async function hubWith(options: HubOptions = {}) {
  const { logs, logger } = recordingLogger();
  const usual = { port: 0, store: "memory:", allowHosts: ["127.0.0.1"], publishers: byName, drain: 0, logger };
  const hub = await serveHub({ ...usual, ...options });
  onTestFinished(hub.close);
  async function get(path: string, token?: string) {
    const response = await fetch(hub.url + path, { headers: token ? { authorization: `Bearer ${token}` } : {} });
    return response.json();
  }
  return {
    ...hub,
    logs,
    get,
    register: (token: string | undefined, url: string, slug?: string) =>
      registerAgent(hub.url, { url, slug }, { token }),
    slugs: async (query = "", token?: string) =>
      (await get(`/agents?${query}`, token)).items.map((it) => it.metadata.slug),
    names: async (text: string, how = {}) =>
      (await searchAgents(hub.url, text, how)).results.map((it) => it.displayName),
  };
}
