import { once } from "node:events";
import { createServer } from "node:http";
import { serveConsole } from "holdfast-a2a/console";
import { onTestFinished } from "vitest";
import { WebSocket } from "ws";

export const say = (text, more = {}) => ({
  message: { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }], ...more },
});

/** Does what the page does, in a browser that was given this address. */
export async function visit(url) {
  const { origin, host, hash } = new URL(url);
  const visitor = `${crypto.randomUUID()} ${hash.replace("#key=", "")}`;
  const socket = new WebSocket(`ws://${host}/api/socket`, { origin });
  onTestFinished(() => socket.terminate());
  await once(socket, "open");
  const listeners = new Map();
  socket.on("message", (data) => {
    const frame = JSON.parse(String(data));
    listeners.get(frame.id)(frame);
  });
  function begin(name, params) {
    const id = listeners.size;
    const events = [];
    const result = new Promise((resolve, reject) =>
      listeners.set(id, (frame) => {
        if ("event" in frame) events.push(frame.event);
        else if (frame.error) reject(Object.assign(new Error(), frame.error));
        else resolve(frame.result);
      }),
    );
    socket.send(JSON.stringify({ id, name, params: { agent, ...params }, visitor }));
    return { events, result, cancel: () => socket.send(JSON.stringify({ id, cancel: true })) };
  }
  const ask = (name, params = {}) => begin(name, params).result;
  let agent = "";
  agent = (await ask("overview")).agents[0]?.id;
  return {
    socket,
    begin,
    ask,
    send: (text, how = {}) => ask("call", { operation: "sendMessage", request: say(text), ...how }),
    async wire() {
      const watching = begin("wire", {});
      while (watching.events.length === 0) await once(socket, "message");
      watching.cancel();
      return Promise.all(watching.events[0].map(({ id }) => ask("exchange", { id })));
    },
    file: (file) =>
      fetch(`${origin}/api/file`, {
        method: "POST",
        headers: { origin },
        body: JSON.stringify({ agent, url: file, visitor }),
      }),
  };
}

export async function opened(agents, hub = undefined) {
  const server = await serveConsole(agents, { port: 0, hub });
  onTestFinished(server.close);
  return { url: server.url, ...(await visit(server.url)) };
}

export async function plainServer(listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}
