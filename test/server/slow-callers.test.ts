import { once } from "node:events";
import { get } from "node:http";
import { connect } from "node:net";
import { textOf } from "holdfast-a2a";
import { expect, onTestFinished, test } from "vitest";
import { toProtobuf } from "../../dist/bindings/grpc/to-protobuf.js";
import { OPERATIONS } from "../../dist/protocol/operations.js";
import { sessionTo } from "../grpc/support.ts";
import { certificates } from "../support/certificates.ts";
import { BINDINGS, echo, eventually, gate, served } from "../support/served.ts";

const patience = 300;
const UNAVAILABLE = "14";
const message = { messageId: "1", role: "ROLE_USER", parts: [{ text: "hi" }] };
const post = (length, path = "/message:send") =>
  `POST ${path} HTTP/1.1\r\nHost: localhost\r\nA2A-Version: 1.0\r\nContent-Type: application/json\r\nContent-Length: ${length}\r\n\r\n`;
const closing = (stream) => new Promise((resolve) => stream.on("close", resolve));

function socketTo({ url }, sent = "") {
  const socket = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
  onTestFinished(() => void socket.destroy());
  socket.write(sent);
  return socket;
}

/** Begins a gRPC call whose message is `length` bytes long, and sends `bytes` of it. */
function grpcCall(server, bytes, { length = bytes.length } = {}) {
  const stream = sessionTo(server.url).request({
    ":method": "POST",
    ":path": "/lf.a2a.v1.A2AService/SendMessage",
    "content-type": "application/grpc",
    "a2a-version": "1.0",
  });
  const head = Buffer.alloc(5);
  head.writeUInt32BE(length, 1);
  stream.on("error", () => {}).write(Buffer.concat([head, bytes]));
  return stream;
}

const statusOf = async (call) => (await once(call, "response"))[0]["grpc-status"];

test.each([
  ["nothing", "", {}],
  ["half of its headers", "GET / HTTP/1.1\r\nHo", {}],
  ["half of its body", `${post(99)}{`, {}],
  ["half of a TLS handshake", "\x16\x03\x01", { tls: certificates().server }],
])("A connection that sends %s is closed", async (_, sent, options) => {
  const socket = socketTo(await served(echo, { patience, ...options }), sent).resume();
  await eventually(() => expect(socket.destroyed).toBe(true));
});

test("A gRPC call that sends half of its request is refused, and its connection closed", async () => {
  const call = grpcCall(await served(echo, { patience }), Buffer.alloc(9), { length: 99 });
  const closed = closing(call.resume());
  expect(await statusOf(call)).toBe(UNAVAILABLE);
  await closed;
});

test.each(BINDINGS)("Over %s, waiting for a slow agent is no stall", async (binding) => {
  const [started, answer] = [gate(), gate()];
  const server = await served({ ...echo, run: () => started.open() ?? answer.opened }, { patience });
  const reply = (await server.client({ binding })).send("hi");
  await started.opened;
  for (const _ of [1, 2]) await closing(socketTo(server).resume());
  answer.open("done");
  expect(textOf(await reply)).toBe("done");
});

const verbose = { ...echo, run: () => "x".repeat(24 * 2 ** 20) };

test("An HTTP caller that never reads is cut off", async () => {
  const body = JSON.stringify({ message });
  const server = await served(verbose, { patience, limits: { connections: 1 } });
  await once(socketTo(server, post(body.length) + body), "readable");
  // Not `fetch`, which on Node 20 never settles if its first connection is closed at once.
  await eventually(async () => expect((await once(get(`${server.url}/healthz`), "response"))[0].statusCode).toBe(200));
});

test("A gRPC caller that never reads is cut off", async () => {
  const bytes = toProtobuf(OPERATIONS.sendMessage.request, { message });
  const call = grpcCall(await served(verbose, { patience }), bytes).end();
  await eventually(() => expect(call.rstCode).toBeGreaterThan(0));
});

test("Connections past the cap are closed, and the log says so once", async () => {
  const server = await served(echo, { limits: { connections: 1 } });
  await once(socketTo(server, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"), "data");
  for (const _ of [1, 2]) await closing(socketTo(server).resume());
  expect(server.logs).toMatchObject([{ level: "warn", limit: 1 }]);
});

test("A gRPC connection is told its cap on calls", async () => {
  const { url } = await served(echo, { limits: { grpcStreams: 7 } });
  const [settings] = await once(sessionTo(url), "remoteSettings");
  expect(settings.maxConcurrentStreams).toBe(7);
});

const limits = { messageBytes: 1e6, bufferedBytes: 2e6 };
const MOST = 800_000;

test.each([
  ["HTTP", (server) => socketTo(server, post(1e6) + " ".repeat(MOST))],
  ["gRPC", (server) => grpcCall(server, Buffer.alloc(MOST), { length: 1e6 })],
])("Unfinished %s uploads keep out large requests but not small ones, until they end", async (_, upload) => {
  const server = await served({ ...echo, run: () => "ok" }, { limits });
  const clients = await Promise.all(BINDINGS.map((binding) => server.client({ binding })));
  const large = "x".repeat(990_000);
  const held = [];
  await eventually(async () => {
    held.push(upload(server));
    for (const client of clients) await expect(client.send(large)).rejects.toMatchObject({ code: "UNAVAILABLE" });
  });
  for (const client of clients) expect(textOf(await client.send("hi"))).toBe("ok");
  for (const each of held) each.destroy();
  for (const client of clients) await eventually(async () => expect(textOf(await client.send(large))).toBe("ok"));
});
