import { once } from "node:events";
import { createServer } from "node:http";
import { bearer } from "holdfast-a2a";
import { checkAgent } from "holdfast-a2a/conformance";
import { onTestFinished, vi } from "vitest";
import { served } from "../support/served.ts";

export const TOKEN = "s3cret-of-the-test";
export const locked = bearer((token) => (token === TOKEN ? { id: "ada" } : undefined));

/** Serves `handler` on loopback until the test ends, and gives its `host:port`. */
export async function listening(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

/** A clock that moves only as the event loop turns, so that a stalled process does not use up a short wait. */
export function patientClock() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"], shouldAdvanceTime: true, advanceTimeDelta: 5 });
  onTestFinished(() => void vi.useRealTimers());
}

export async function receiver() {
  const host = await listening((_, response) => response.end());
  return { host, webhookUrl: `http://${host}/hook` };
}

/** One of our agents, and a check of it whose webhooks go to a receiver of the test's. */
export async function checkable(agent, options = {}) {
  const { host, webhookUrl } = await receiver();
  const server = await served(
    { name: "subject", description: "Is checked", ...agent },
    { allowHosts: [host], ...options },
  );
  return { ...server, webhookUrl, check: (how = {}) => checkAgent(server.url, { webhookUrl, ...how }) };
}

export const having = (outcome, { results }) => results.filter((result) => result.outcome === outcome);
export const idsOf = (outcome, report) => [...new Set(having(outcome, report).map(({ id }) => id))];
