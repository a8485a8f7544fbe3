import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { echo, eventually, gate, served } from "../support/served.ts";

const hanging = { ...echo, run: () => gate().opened };
const get = (path) => `GET ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\nA2A-Version: 1.0\r\n\r\n`;

async function socketTo({ url }) {
  const socket = connect({ port: Number(new URL(url).port), host: "127.0.0.1", noDelay: true });
  onTestFinished(() => void socket.destroy());
  let received = "";
  socket.on("error", () => {}).on("data", (data) => (received += data.toString("latin1")));
  await once(socket, "connect");
  return Object.assign(socket, { received: () => received });
}

/** Sends each piece in a packet of its own: the server has read one by the time it answers another connection. */
async function trickle(server, pieces) {
  const socket = await socketTo(server);
  for (const piece of pieces) {
    socket.write(piece);
    await fetch(`${server.url}/healthz`);
  }
  return socket;
}

function fakeIntervals() {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
}

test("HTTP/1.1 and HTTP/2 are told apart when the first bytes come one by one", async () => {
  const server = await served(echo);
  const http1 = await trickle(server, ["G", "E", get("/healthz").slice(2)]);
  await eventually(() => expect(http1.received()).toContain('{"ok":true}'));
  const http2 = await trickle(server, ["P", "R", "I * HTTP/2.0\r\n\r\nSM\r\n\r\n"]);
  const SETTINGS_FRAME = 4;
  await eventually(() => expect(http2.received().charCodeAt(3)).toBe(SETTINGS_FRAME));
});

test("Silent, cut and senseless connections disturb neither the server nor its close", async () => {
  const server = await served(echo);
  const upload = "POST / HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n{";
  for (const start of ["", "P", "PRI", "PRI nonsense nonsense nonsense", "\x16\x03\x01\0", get("/%"), upload]) {
    (await trickle(server, [start])).resetAndDestroy();
    (await trickle(server, [start])).end();
  }
  const silent = await trickle(server, [""]);
  expect((await (await server.client()).send("hi")).status.state).toBe("TASK_STATE_COMPLETED");
  await server.close();
  await eventually(() => expect(silent.destroyed).toBe(true));
  expect(server.logs).toEqual([]);
});

test("A quiet stream carries heartbeats", async () => {
  const server = await served(hanging);
  const { id } = await (await server.client()).send("go", { returnImmediately: true });
  fakeIntervals();
  const socket = await trickle(server, [get(`/tasks/${id}:subscribe`)]);
  await eventually(() => expect(socket.received()).toContain("data: "));
  vi.advanceTimersByTime(15_000);
  await eventually(() => expect(socket.received()).toContain(": heartbeat\n\n"));
});

test("Streams are freed when their connection drops, even one that waits behind another", async () => {
  const server = await served(hanging);
  const { id } = await (await server.client()).send("go", { returnImmediately: true });
  fakeIntervals();
  const socket = await trickle(server, [get(`/tasks/${id}:subscribe`).repeat(2)]);
  await eventually(() => expect(vi.getTimerCount()).toBe(2));
  socket.destroy();
  await eventually(() => expect(vi.getTimerCount()).toBe(0));
});
