import { bearer, type ConnectOptions, connect, serve } from "holdfast-a2a";
import { type HubOptions, serveHub } from "holdfast-a2a/hub";
import { onTestFinished } from "vitest";
import { recordingLogger } from "../support/served.ts";

const LOOPBACK = ["127.0.0.1"];

/** A hub with one agent, as `it`. */
export async function openHub(url: string, options: HubOptions = {}, upstream = {}) {
  const { logs, logger } = recordingLogger();
  const usual = { port: 0, store: "memory:", drain: 0, logger, allowHosts: LOOPBACK, webhookHosts: LOOPBACK };
  const hub = await serveHub({ ...usual, agents: [{ url, slug: "it", upstream }], ...options });
  return { ...hub, root: hub.url, url: `${hub.url}/agents/it`, logs };
}

/** The same, until the current test ends. */
export async function hubBefore(...what: Parameters<typeof openHub>) {
  const hub = await openHub(...what);
  onTestFinished(hub.close);
  async function client(how: ConnectOptions | string = {}, url = hub.url) {
    const given = typeof how === "string" ? { token: how } : how;
    const connected = await connect(url, { retry: false, breaker: false, ...given });
    onTestFinished(connected.close);
    return connected;
  }
  return { ...hub, client };
}

/** Stands in for `serve`: the hub takes over the agent's `auth`, and the agent knows only the hub, by the name given. */
export async function serveThroughHub(agent, { limits, logger } = {}, name = "hub") {
  const auth = agent.auth && bearer((token) => (token === "hub-secret" ? { id: name } : undefined));
  const server = await serve({ ...agent, auth }, { port: 0, store: "memory:", drain: 0, logger });
  const hub = await openHub(server.url, { auth: agent.auth, limits }, { token: "hub-secret" });
  return { url: hub.url, close: () => hub.close().then(server.close) };
}
