/** How connections end, where Node's HTTP/2 left to itself would lose calls or keep sockets. */
import { once } from "node:events";
import http2, { constants } from "node:http2";
import { connect, createServer } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { status } from "@grpc/grpc-js";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { grpcTransport } from "../../dist/bindings/grpc/client.js";
import { asBytes, pathOf } from "../../dist/bindings/grpc/service.js";
import { toProtobuf } from "../../dist/bindings/grpc/to-protobuf.js";
import { WIRE_LIMITS } from "../../dist/protocol/limits.js";
import { OPERATIONS } from "../../dist/protocol/operations.js";
import { eventually, gate } from "../support/served.ts";
import { clientOf, listening, serveEndpoint, sessionTo, transportTo } from "./support.ts";

const task = { id: "t", status: { state: "TASK_STATE_WORKING" } };
const answer = () => ({ extensions: [], unary: async () => task });
const get = (transport, signal?) => transport.unary("getTask", { id: "t" }, { headers: {}, signal });
const twenty = (make) => Array.from({ length: 20 }, make);

const CONTENT = { "content-type": "application/grpc" };
const NOTHING = Buffer.alloc(0);
/** The status of a GetTask from grpc-js. */
const ask = (client, request, options = {}) =>
  new Promise((resolve) =>
    client.makeUnaryRequest(pathOf("getTask"), asBytes, asBytes, request, options, (error) =>
      resolve(error?.code ?? 0),
    ),
  );

const [DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY] = [0, 1, 3, 4, 6, 7];
const frame = (type, flags, id, body = []) => Buffer.from([0, 0, body.length, type, flags, 0, 0, id >> 8, id, ...body]);
const GREETING = Buffer.concat([Buffer.from("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), frame(SETTINGS, 0, 0)]);
const GOODBYE = frame(GOAWAY, 0, 0, Buffer.alloc(8));

function headersFrame(id, name = "getTask") {
  const headers = { ":method": "POST", ":scheme": "http", ":authority": "a", ":path": pathOf(name), ...CONTENT };
  const spelled = (text) => [text.length, ...Buffer.from(text)];
  const block = Object.entries(headers).flatMap((pair) => [0, ...pair.flatMap(spelled)]);
  return frame(HEADERS, constants.NGHTTP2_FLAG_END_HEADERS, id, block);
}

const callFrames = (id, name?) =>
  Buffer.concat([headersFrame(id, name), frame(DATA, constants.NGHTTP2_FLAG_END_STREAM, id, Buffer.alloc(5))]);

/** Sends `size` bytes at a time, each piece once the server's end has read the last. */
async function trickle(socket, serverEnd, bytes, size) {
  socket.setNoDelay();
  for (let at = 0; at < bytes.length; at += size) {
    socket.write(bytes.subarray(at, at + size));
    while (serverEnd.bytesRead < socket.bytesWritten) await nextTurn();
  }
}

/** A caller that never hangs up by itself. `heard` resolves to the server's frames once that has said its last. */
async function stubborn(port) {
  const socket = connect({ port, host: "127.0.0.1", allowHalfOpen: true }).on("error", () => {});
  onTestFinished(() => void socket.destroy());
  const chunks = [];
  function frames() {
    const found = [];
    for (let rest = Buffer.concat(chunks); rest.length > 0; rest = rest.subarray(9 + rest.readUIntBE(0, 3)))
      found.push({ type: rest[3], body: rest.subarray(9, 9 + rest.readUIntBE(0, 3)) });
    return found;
  }
  const heard = new Promise((resolve) => socket.on("end", resolve)).then(frames);
  socket.on("data", (chunk) => chunks.push(chunk)).write(GREETING);
  await once(socket, "data");
  return { socket, heard, frames };
}

/** The calls of one connection. */
function caller(address) {
  const session = sessionTo(`http://${address}`);
  const begin = (name, headers = {}) =>
    session.request({ ":method": "POST", ":path": pathOf(name), ...CONTENT, ...headers }).on("error", () => {});
  return { session, begin, subscribe: () => begin("subscribeToTask").end(Buffer.alloc(5)) };
}

/** Each stream gives one event, and a second once `more` is opened. */
function subscriptions(more) {
  const open = new Set();
  const admit = ({ signal }) => ({
    extensions: [],
    unary: () => once(signal, "abort").then(() => task),
    async *stream() {
      open.add(signal);
      signal.addEventListener("abort", () => open.delete(signal));
      yield { task };
      await Promise.race([more.opened, once(signal, "abort")]);
      yield { task: { ...task, id: "last" } };
    },
  });
  return { admit, open };
}

describe("the server", () => {
  it("frees the connection of a caller that hangs up", async () => {
    const { port, sockets } = await serveEndpoint(answer);
    (await stubborn(port)).socket.end();
    await eventually(() => expect(sockets[0].destroyed).toBe(true));
  });

  it("frees a closed connection whose caller never hangs up", async () => {
    const { port, sockets, grpc } = await serveEndpoint(answer, { patience: 100 });
    const { heard } = await stubborn(port);
    grpc.close();
    expect((await heard).map(({ type }) => type)).toContain(GOAWAY);
    expect(sockets[0].destroyed).toBe(true);
  });

  // Left to itself, Node would reset the second call from within its parser, and use freed memory.
  it("serves a call that follows its caller's GOAWAY, however the bytes are cut", async () => {
    const bytes = Buffer.concat([callFrames(1), GOODBYE, callFrames(3)]);
    for (const size of [1, 7, bytes.length]) {
      const unary = vi.fn(async () => task);
      const { port, sockets } = await serveEndpoint(() => ({ extensions: [], unary }));
      await trickle((await stubborn(port)).socket, sockets[0], bytes, size);
      await eventually(() => expect(unary).toHaveBeenCalledTimes(2));
    }
  });

  it("serves a call that crosses its own GOAWAY", async () => {
    const unary = vi.fn(async () => task);
    const { port, grpc } = await serveEndpoint(() => ({ extensions: [], unary }));
    const { socket } = await stubborn(port);
    socket.write(callFrames(1));
    grpc.close();
    await eventually(() => expect(unary).toHaveBeenCalledOnce());
  });

  it("sends a caller that keeps cancelling to a new connection, logs it, and keeps its stream", async () => {
    const more = gate();
    const { address, logger } = await serveEndpoint(subscriptions(more).admit);
    const { session, subscribe } = caller(address);
    const bystander = subscribe();
    await once(bystander, "data");
    const rest = bystander.pause().toArray();
    const goodbye = once(session, "goaway");
    async function cancelOne() {
      const call = subscribe();
      await new Promise((resolve) => call.once("data", resolve).once("close", resolve));
      call.close(constants.NGHTTP2_CANCEL);
    }
    for (let round = 0; round < 150 && !session.closed; round++) await Promise.all(twenty(cancelOne));
    expect((await goodbye)[0]).toBe(constants.NGHTTP2_NO_ERROR);
    more.open();
    expect(Buffer.concat(await rest).toString()).toContain("last");
    expect(logger.warn).toHaveBeenCalledOnce();
  });

  it("slows down a caller that goes on cancelling past Node's limit, and keeps its stream", async () => {
    const { admit, open } = subscriptions(gate());
    const { socket, frames } = await stubborn((await serveEndpoint(admit)).port);
    const cancel = (id) => frame(RST_STREAM, 0, id, [0, 0, 0, constants.NGHTTP2_CANCEL]);
    const ids = Array.from({ length: 1050 }, (_, index) => 3 + 2 * index);
    socket.write(callFrames(1, "subscribeToTask"));
    socket.write(
      Buffer.concat([...ids.flatMap((id) => [callFrames(id), cancel(id)]), frame(PING, 0, 0, Buffer.alloc(8))]),
    );
    await vi.waitFor(() => expect(frames().map(({ type }) => type)).toContain(PING), 20_000);
    const codes = frames().flatMap(({ type, body }) => (type === GOAWAY ? body.readUInt32BE(4) : []));
    expect([codes, open.size]).toEqual([[constants.NGHTTP2_NO_ERROR], 1]);
  });

  it("keeps a stream of grpc-js beside 3,000 calls whose deadlines pass", async () => {
    const more = gate();
    const client = clientOf((await serveEndpoint(subscriptions(more).admit)).address);
    const bystander = client.makeServerStreamRequest(pathOf("subscribeToTask"), asBytes, asBytes, NOTHING);
    await once(bystander, "readable");
    const codes = new Set();
    for (let round = 0; round < 12; round++) {
      const calls = Array.from({ length: 250 }, () => ask(client, NOTHING, { deadline: Date.now() + 100 }));
      for (const code of await Promise.all(calls)) codes.add(code);
    }
    more.open();
    expect([codes, (await bystander.toArray()).length]).toEqual([new Set([status.DEADLINE_EXCEEDED]), 2]);
  });

  it("finds compressed requests in frames that are padded, interleaved and cut anywhere", async () => {
    const packed = gzipSync(toProtobuf(OPERATIONS.getTask.request, { id: "t" }));
    const message = [1, 0, 0, 0, packed.length, ...packed];
    const padded = (id, byte) => frame(DATA, constants.NGHTTP2_FLAG_PADDED, id, [2, byte, 0, 0]);
    // The highest bit of a stream's id is reserved, and means nothing.
    const reserved = (id, byte) => frame(DATA, 0, id, [byte]).fill(byte % 2 ? 0x80 : 0, 5, 6);
    const data = message.flatMap((byte) => [padded(1, byte), frame(DATA, 0, 1), reserved(3, byte)]);
    // With no `grpc-encoding`, grpc-js would not inflate these by itself.
    const bytes = Buffer.concat([headersFrame(1), headersFrame(3), ...data]);
    for (const size of [1, 7, bytes.length]) {
      const unary = vi.fn(async () => task);
      const { port, sockets } = await serveEndpoint(() => ({ extensions: [], unary }));
      await trickle((await stubborn(port)).socket, sockets[0], bytes, size);
      await eventually(() => expect(unary.mock.calls).toEqual(Array(2).fill(["getTask", { id: "t" }])));
    }
  });

  it("closes a connection that leaves thousands of messages unfinished on streams that have ended", async () => {
    const { port, sockets } = await serveEndpoint(answer);
    const { socket } = await stubborn(port);
    const begin = (id) => [headersFrame(id), frame(DATA, constants.NGHTTP2_FLAG_END_STREAM, id, [0])];
    for (let id = 1; id < 6400 && !sockets[0].destroyed; id += 2) {
      socket.write(Buffer.concat(begin(id)));
      while (sockets[0].bytesRead < socket.bytesWritten && !sockets[0].destroyed) await nextTurn();
    }
    expect([sockets[0].destroyed, sockets[0].bytesRead > 3000 * Buffer.concat(begin(1)).length]).toEqual([true, true]);
  });

  it("reads eight requests of one caller at once, and the next when one ends", async () => {
    const [admitted, unary] = [vi.fn(), vi.fn(async () => task)];
    const { address } = await serveEndpoint(() => admitted() ?? { extensions: [], unary });
    const { session, begin } = caller(address);
    const unfinished = Array.from({ length: 8 }, () => begin("getTask"));
    const ninth = begin("getTask").end(Buffer.alloc(5));
    await eventually(() => expect(admitted).toHaveBeenCalledTimes(9));
    await promisify(session.ping.bind(session))();
    expect(unary).not.toHaveBeenCalled();
    unfinished[0].close(constants.NGHTTP2_CANCEL);
    expect(await ninth.toArray()).toHaveLength(1);
  });

  it("logs that it closes a connection whose cut-off requests hold too much", async () => {
    const limits = { ...WIRE_LIMITS, messageBytes: 10_000 };
    const { address, logger } = await serveEndpoint(answer, { limits, patience: 100 });
    const { session, begin } = caller(address);
    const unfinished = Buffer.alloc(9000);
    unfinished.writeUInt32BE(10_000, 1);
    const calls = Array.from({ length: 8 }, () => begin("getTask").resume());
    await once(session, "remoteSettings");
    await promisify(session.ping.bind(session))();
    for (const call of calls) call.write(unfinished);
    await eventually(() => expect(session.destroyed).toBe(true));
    expect(logger.warn.mock.calls).toEqual([[expect.anything(), expect.stringContaining("closed with all its calls")]]);
  });

  it("refuses a caller without closing its connection, though others' cut-off requests hold all that they may", async () => {
    const limits = { ...WIRE_LIMITS, messageBytes: 100_000 };
    const { address, sockets } = await serveEndpoint(answer, { limits, bufferedBytes: 1000 });
    const unfinished = Buffer.alloc(99_000);
    unfinished.writeUInt32BE(100_000, 1);
    for (let count = 0; count < 10; count++) {
      const { session, begin } = caller(address);
      const call = begin("getTask");
      await once(session, "remoteSettings");
      await promisify(session.ping.bind(session))();
      call.write(unfinished);
      const [headers] = await Promise.race([once(call, "response"), once(call, "close")]);
      expect(headers?.["grpc-status"]).toBe(String(status.UNAVAILABLE));
    }
    expect(sockets.filter(({ destroyed }) => !destroyed).length).toBeLessThan(8);
  });

  it("keeps a connection's stream when it cuts off a stalled request", async () => {
    const more = gate();
    const { begin, subscribe } = caller((await serveEndpoint(subscriptions(more).admit, { patience: 100 })).address);
    const bystander = subscribe().toArray();
    const [headers] = await once(begin("getTask"), "response");
    more.open();
    expect(headers["grpc-status"]).toBe(String(status.UNAVAILABLE));
    expect(Buffer.concat(await bystander).toString()).toContain("last");
  });
});

describe("the client", () => {
  it("finishes the calls that wait for a connection when it is closed, and then hangs up", async () => {
    const { transport, sockets } = await serveEndpoint(answer);
    const calls = twenty(() => get(transport, new AbortController().signal));
    transport.close();
    expect(await Promise.all(calls)).toEqual(twenty(() => task));
    await eventually(() => expect(sockets.map(({ destroyed }) => destroyed)).toEqual([true]));
  });

  it("moves to a new connection before its cancels could fail the stream on the old one", async () => {
    const sessions = new Set();
    const held = [];
    const server = http2.createServer().on("stream", (stream) => {
      sessions.add(stream.session);
      held.push(stream.on("error", () => {}));
      stream.respond(CONTENT);
      stream.write(Buffer.alloc(5));
    });
    const transport = transportTo(await listening(server));
    const follow = () => transport.stream("subscribeToTask", { id: "t" }, { headers: {} });
    const bystander = follow();
    await bystander.next();
    async function cancelOne() {
      for await (const _ of follow()) break;
    }
    for (let round = 0; round < 75; round++) await Promise.all(twenty(cancelOne));
    held[0].write(Buffer.alloc(5));
    expect(await bystander.next()).toEqual({ done: false, value: [{}] });
    expect(sessions.size).toBeGreaterThan(2);
    await bystander.return();
  });

  it("asks for the addresses again for each new connection", async () => {
    const { address, sockets } = await serveEndpoint(answer);
    const resolve = vi.fn(async () => ["::1", "127.0.0.1"]);
    const transport = grpcTransport(address, { tls: false, resolve, limits: WIRE_LIMITS });
    onTestFinished(() => transport.close());
    expect(await get(transport)).toEqual(task);
    resolve.mockRejectedValue(new Error("It leads elsewhere now"));
    sockets[0].destroy();
    await eventually(() => expect(get(transport)).rejects.toThrow("It leads elsewhere now"));
  });

  it("takes no proxy from the environment", async () => {
    const reached = vi.fn((socket) => socket.destroy());
    const proxy = `http://127.0.0.1:${await listening(createServer(reached))}`;
    for (const name of ["grpc_proxy", "https_proxy", "http_proxy"]) vi.stubEnv(name, proxy);
    for (const name of ["no_grpc_proxy", "no_proxy"]) vi.stubEnv(name, "");
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(await get((await serveEndpoint(answer)).transport)).toEqual(task);
    expect(reached).not.toHaveBeenCalled();
  });

  it("lets one signal govern many calls", async () => {
    const warned = vi.fn();
    process.on("warning", warned);
    onTestFinished(() => void process.off("warning", warned));
    const { transport } = await serveEndpoint(answer);
    const { signal } = new AbortController();
    await Promise.all(twenty(() => get(transport, signal)));
    expect(warned).not.toHaveBeenCalled();
  });
});
