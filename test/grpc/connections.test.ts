/** How connections end, where Node's HTTP/2 left to itself would lose calls or keep sockets. */
import { once } from "node:events";
import http2, { constants } from "node:http2";
import { syncBuiltinESMExports } from "node:module";
import { connect } from "node:net";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { CONTENT, pathOf } from "../../dist/bindings/grpc/service.js";
import { eventually, gate } from "../support/served.ts";
import { fakeTimers, listening, serveEndpoint, transportTo } from "./support.ts";

const task = { id: "t", status: { state: "TASK_STATE_WORKING" } };
const answer = () => ({ extensions: [], unary: async () => task });
const get = (transport, signal?) => transport.unary("getTask", { id: "t" }, { headers: {}, signal });
const twenty = (make) => Array.from({ length: 20 }, make);

const [DATA, HEADERS, SETTINGS, GOAWAY] = [0, 1, 4, 7];
const frame = (type, flags, id, body = []) => Buffer.from([0, 0, body.length, type, flags, 0, 0, 0, id, ...body]);
const GREETING = Buffer.concat([Buffer.from("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), frame(SETTINGS, 0, 0)]);
const GOODBYE = frame(GOAWAY, 0, 0, Buffer.alloc(8));

function callFrames(id) {
  const headers = { ":method": "POST", ":scheme": "http", ":authority": "a", ":path": pathOf("getTask"), ...CONTENT };
  const spelled = (text) => [text.length, ...Buffer.from(text)];
  const block = Object.entries(headers).flatMap((pair) => [0, ...pair.flatMap(spelled)]);
  const head = frame(HEADERS, constants.NGHTTP2_FLAG_END_HEADERS, id, block);
  return Buffer.concat([head, frame(DATA, constants.NGHTTP2_FLAG_END_STREAM, id, Buffer.alloc(5))]);
}

/** A caller that never hangs up by itself. `heard` resolves to the server's frames once that has said its last. */
async function stubborn(port) {
  const socket = connect({ port, host: "127.0.0.1", allowHalfOpen: true }).on("error", () => {});
  onTestFinished(() => void socket.destroy());
  const chunks = [];
  const heard = once(socket, "end").then(() => {
    const frames = [];
    for (let rest = Buffer.concat(chunks); rest.length > 0; rest = rest.subarray(9 + rest.readUIntBE(0, 3)))
      frames.push({ type: rest[3], body: rest.subarray(9, 9 + rest.readUIntBE(0, 3)) });
    return frames;
  });
  socket.on("data", (chunk) => chunks.push(chunk)).write(GREETING);
  await once(socket, "data");
  return { socket, heard };
}

/** Shows `look` what a function of `node:http2` makes. */
function watch(name, look) {
  const real = http2[name];
  const spy = vi.spyOn(http2, name).mockImplementation((...given) => look(real(...given)));
  syncBuiltinESMExports();
  onTestFinished(() => {
    spy.mockRestore();
    syncBuiltinESMExports();
  });
}

const onSession = (listener) => watch("connect", (session) => session.once("connect", listener));

describe("the server", () => {
  it("frees the connection of a caller that hangs up", async () => {
    const { port, sockets } = await serveEndpoint(answer);
    (await stubborn(port)).socket.end();
    await eventually(() => expect(sockets[0].destroyed).toBe(true));
  });

  it("frees a closed connection whose caller never hangs up", async () => {
    fakeTimers();
    const { port, sockets } = await serveEndpoint(answer);
    const { socket, heard } = await stubborn(port);
    socket.write(GOODBYE);
    await heard;
    vi.advanceTimersByTime(20_000 + 60_000);
    expect(sockets[0].destroyed).toBe(true);
  });

  // Node tells of no call on a session that it has closed. It resets it from within its parser, and uses freed memory.
  it("refuses a call that crosses its GOAWAY, and does not leave that to Node", async () => {
    const told = [];
    watch("createServer", (server) => server.on("stream", ({ id }) => told.push(id)));
    const admit = vi.fn(answer);
    const { socket, heard } = await stubborn((await serveEndpoint(admit)).port);
    socket.write(Buffer.concat([callFrames(1), GOODBYE, callFrames(3)]));
    const lastAccepted = (await heard).filter(({ type }) => type === GOAWAY).map(({ body }) => body.readUInt32BE());
    expect([told, new Set(lastAccepted), admit.mock.calls.length]).toEqual([[1, 3], new Set([1]), 1]);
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

  it("moves to a new connection when one runs out of numbers for its calls", async () => {
    const { transport, sockets } = await serveEndpoint(answer);
    onSession(vi.fn().mockImplementationOnce((session) => session.setNextStreamID(2 ** 31 - 5)));
    expect(await Promise.all(twenty(() => get(transport)))).toEqual(twenty(() => task));
    await eventually(() => expect(sockets.map(({ destroyed }) => destroyed)).toEqual([true, false]));
  });

  it("goes on pinging for a call that outlasts a GOAWAY", async () => {
    fakeTimers();
    const [arrived, goodbye] = [gate(), gate()];
    const server = http2.createServer().on("stream", (stream) => arrived.open(stream.on("error", () => {}).session));
    onSession((session) => session.on("goaway", goodbye.open));
    const call = get(transportTo(await listening(server)));
    const session = await arrived.opened;
    session.goaway();
    await goodbye.opened;
    vi.advanceTimersByTime(310_000);
    await once(session, "ping");
    session.destroy();
    await expect(call).rejects.toMatchObject({ name: "ConnectionError", unsent: false });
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
