// The same application in each framework: a login, routes of its own, and agents beside them.
import { once } from "node:events";
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import express from "express";
import Fastify from "fastify";
import { nodeHandler } from "holdfast-a2a";
import { fetchHandler } from "holdfast-a2a/fetch";
import { Hono } from "hono";
import { onTestFinished } from "vitest";
import { recordingLogger } from "../support/served.ts";

const LARGE = 40 * 2 ** 20;
const JSON_TYPES = ["application/json", "application/a2a+json"];
const userOf = (name) => (name ? { id: name } : undefined);

const inExpress = (parser?) => ({
  create: nodeHandler,
  listener: (a2a) =>
    express()
      .use(parser ?? ((_request, _response, next) => next()))
      .use(async (request, response, next) => {
        if (!(await a2a.handle(request, response, { caller: userOf(request.get("x-user")) }))) next();
      })
      .use((request, response) => response.send(`own ${request.method} ${request.path}`)),
});

const inFastify = (hook) => ({
  create: nodeHandler,
  async listener(a2a) {
    const app = Fastify({ bodyLimit: LARGE });
    app.addContentTypeParser(JSON_TYPES[1], { parseAs: "buffer" }, async (_request, body) => body);
    app.addHook(hook, async (request, reply) => {
      await a2a.handle(request.raw, reply.raw, { caller: userOf(request.headers["x-user"]), body: request.body });
    });
    app.all("/*", (request) => `own ${request.method} ${request.url}`);
    await app.ready();
    return app.routing;
  },
});

const inHono = (readsBody) => ({
  create: fetchHandler,
  listener(a2a) {
    const app = new Hono()
      .use(async (c, next) => {
        const body = readsBody ? await c.req.arrayBuffer() : undefined;
        return (await a2a.handle(c.req.raw, { caller: userOf(c.req.header("x-user")), body })) ?? next();
      })
      .all("*", (c) => c.text(`own ${c.req.method} ${c.req.path}`));
    return getRequestListener(app.fetch, { overrideGlobalObjects: false });
  },
});

export const APPS = {
  Express: inExpress(),
  "Express with a JSON parser": inExpress(express.json({ limit: LARGE, type: JSON_TYPES })),
  Fastify: inFastify("onRequest"),
  "Fastify after its parser": inFastify("preHandler"),
  Hono: inHono(false),
  "Hono after reading the body": inHono(true),
};

/** Starts an application whose agents have the public path `at`. */
export async function startApp({ create, listener }, agents, { at = "/a2a", ...options } = {}) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  const { logs, logger } = recordingLogger();
  const url = origin + at;
  const a2a = await create(agents, { url, store: "memory:", allowAnonymous: true, drain: 0, logger, ...options });
  server.on("request", await listener(a2a));
  async function close() {
    await a2a.close();
    server.close().closeAllConnections();
  }
  return { a2a, origin, url, logs, close };
}

/** The same, until the current test ends. */
export async function app(...args: Parameters<typeof startApp>) {
  const started = await startApp(...args);
  onTestFinished(started.close);
  return started;
}

export function sendRequest(url, message = {}, more = {}) {
  return new Request(`${url}/message:send`, {
    method: "POST",
    headers: { "content-type": "application/json", "a2a-version": "1.0" },
    body: JSON.stringify({
      message: { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text: "hi" }], ...message },
      ...more,
    }),
  });
}
