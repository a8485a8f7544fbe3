/** Each half against what another program, or a proxy, may do at the other end. */
import { once } from "node:events";
import { constants, createServer } from "node:http2";
import { createServer as createTcpServer } from "node:net";
import { createSecureContext } from "node:tls";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { Metadata, Server, ServerCredentials, status } from "@grpc/grpc-js";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { grpcTransport } from "../../dist/bindings/grpc/client.js";
import { fromProtobuf } from "../../dist/bindings/grpc/from-protobuf.js";
import { pathOf } from "../../dist/bindings/grpc/service.js";
import { toProtobuf } from "../../dist/bindings/grpc/to-protobuf.js";
import { A2AError } from "../../dist/protocol/errors.js";
import { WIRE_LIMITS } from "../../dist/protocol/limits.js";
import { OPERATIONS } from "../../dist/protocol/operations.js";
import { certificates } from "../support/certificates.ts";
import { eventually, gate } from "../support/served.ts";
import { clientOf, fakeTimers, framed, listening, loopback, serveEndpoint, sessionTo, transportTo } from "./support.ts";

const { request: Request, response: Task } = OPERATIONS.getTask;
const PATH = pathOf("getTask");
const GRPC = { "content-type": "application/grpc" };
const small = { ...WIRE_LIMITS, messageBytes: 1000 };
const squeezed = Buffer.from([1, 0, 0, 0, 1, 0]);
const taskOf = (id) => ({ id, status: { state: "TASK_STATE_WORKING" } });
const get = (transport, id = "t", signal) => transport.unary("getTask", { id }, { headers: {}, signal });
const answering = (unary) => (inbound) => ({ extensions: [], unary: (_, request) => unary(request, inbound) });
const echo = answering(async ({ id }) => taskOf(id));

function theirClient(address, channelOptions = {}) {
  const client = clientOf(address, channelOptions);
  const [write, read] = [(request) => toProtobuf(Request, request), (bytes) => fromProtobuf(Task, bytes, 100)];
  const call = promisify(client.makeUnaryRequest.bind(client));
  return (id, options = {}) => call(PATH, write, read, { id }, new Metadata(), options);
}

async function theirServer(getTask, options = {}, port = 0, security = ServerCredentials.createInsecure()) {
  const server = new Server(options);
  const [write, read] = [(task) => toProtobuf(Task, task), (bytes) => fromProtobuf(Request, bytes, 100)];
  server.register(PATH, getTask, write, read, "unary");
  onTestFinished(() => server.forceShutdown());
  const bind = promisify(server.bindAsync.bind(server));
  return { server, port: await bind(`127.0.0.1:${port}`, security) };
}

const bareServer = (onStream) =>
  createServer().on("stream", (stream) => onStream(stream.on("error", () => {}).resume()));

function reply(stream, bytes, headers = {}) {
  stream.respond({ ...GRPC, ...headers }, { waitForTrailers: true });
  stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": "0" })).end(bytes);
}

const succeed = (stream) => stream.respond({ ...GRPC, "grpc-status": "0" }, { endStream: true });

function bareCall(address, headers, bytes = framed(Request, { id: "t" })) {
  const session = sessionTo(`http://${address}`);
  const stream = session.request({ ":method": "POST", ":path": PATH, ...GRPC, ...headers });
  return stream.on("error", () => {}).end(bytes);
}

describe("the server", () => {
  it.each([
    ["deflate", 1],
    ["gzip", 2],
  ])("reads %s from grpc-js, up to the size limit", async (_, algorithm) => {
    const { address } = await serveEndpoint(echo, { limits: small });
    const call = theirClient(address, { "grpc.default_compression_algorithm": algorithm });
    expect(await call("x".repeat(900))).toEqual(taskOf("x".repeat(900)));
    await expect(call("x".repeat(1001))).rejects.toMatchObject({ code: status.RESOURCE_EXHAUSTED });
  });

  it("serves only the first request of a call", async () => {
    const unary = vi.fn(async ({ id }) => taskOf(id));
    const both = Buffer.concat(["a", "b"].map((id) => framed(Request, { id })));
    const call = bareCall((await serveEndpoint(answering(unary))).address, {}, both);
    expect(Buffer.concat(await call.toArray())).toEqual(framed(Task, taskOf("a")));
    expect(unary).toHaveBeenCalledOnce();
  });

  it("serves grpc-js within a deadline of a minute or of weeks", async () => {
    const { address } = await serveEndpoint(answering(() => new Promise((done) => setTimeout(done, 20, taskOf("t")))));
    for (const ms of [60_000, 2 ** 31 - 60_000])
      expect(await theirClient(address)("t", { deadline: Date.now() + ms })).toEqual(taskOf("t"));
  });

  it("ends a call at its deadline, and tells the agent", async () => {
    const left = gate();
    const { address } = await serveEndpoint((inbound) => {
      inbound.signal.addEventListener("abort", left.open);
      return { extensions: [], unary: () => new Promise(() => {}) };
    });
    const [headers] = await once(bareCall(address, { "grpc-timeout": "20m" }), "response");
    expect(headers["grpc-status"]).toBe(String(status.DEADLINE_EXCEEDED));
    await left.opened;
  });

  it("gives grpc-js an error's status, text and metadata", async () => {
    const error = new A2AError("UNAUTHENTICATED", "Größe: 100%", { challenge: "Bearer" });
    const { address } = await serveEndpoint(answering(() => Promise.reject(error)));
    const { code, details, metadata } = await theirClient(address)("t").catch((thrown) => thrown);
    expect([code, details, metadata.get("www-authenticate")]).toEqual([16, "Größe: 100%", ["Bearer"]]);
    expect(metadata.get("grpc-status-details-bin")[0].includes("UNAUTHENTICATED")).toBe(true);
  });

  it.each([
    ["another content type", { "content-type": "text/plain" }, undefined, { ":status": 415 }],
    ["a timeout without a unit", { "grpc-timeout": "5" }, undefined, { "grpc-status": "13" }],
    ["an unknown compression", { "grpc-encoding": "snappy" }, squeezed, { "grpc-status": "12" }],
    ["half a message", {}, squeezed.subarray(0, 5), { "grpc-status": "3" }],
    ["no message", {}, "", { "grpc-status": "3" }],
  ])("refuses %s", async (_, headers, bytes, expected) => {
    const { address } = await serveEndpoint(echo);
    expect((await once(bareCall(address, headers, bytes), "response"))[0]).toMatchObject(expected);
  });

  it("cuts off a caller that does not read, though its connection is busy", async () => {
    const long = answering(async () => taskOf("x".repeat(1e6)));
    const call = bareCall((await serveEndpoint(long, { patience: 200 })).address, {});
    const { session } = call;
    const ping = () => session.closed || session.destroyed || session.ping(ping);
    session.on("connect", ping);
    await eventually(() => expect(call.rstCode).toBeGreaterThan(0));
  });

  it("pings a connection, and closes it after five idle minutes", async () => {
    fakeTimers();
    const call = bareCall((await serveEndpoint(echo)).address, {});
    const { session } = call;
    const goodbye = once(session, "goaway");
    await once(call.resume(), "close");
    for (let round = 0; round < 14; round++) {
      vi.advanceTimersByTime(20_000);
      await once(session, "ping");
      // The answer to the server's ping has arrived once one of ours is answered.
      for (const _ of [1, 2]) await promisify(session.ping.bind(session))();
    }
    vi.advanceTimersByTime(20_000);
    expect((await goodbye)[0]).toBe(constants.NGHTTP2_NO_ERROR);
  });
});

describe("the client", () => {
  it("cancels its call at grpc-js", async () => {
    const [arrived, cancelled] = [gate(), gate()];
    const { port } = await theirServer((call) => arrived.open(call.on("cancelled", cancelled.open)));
    const controller = new AbortController();
    const call = get(transportTo(port), "t", controller.signal);
    await arrived.opened;
    controller.abort(new Error("Enough"));
    await expect(call).rejects.toThrow("Enough");
    await cancelled.opened;
  });

  it("keeps to the cap of grpc-js on calls at once, with large messages", async () => {
    const slowly = ({ request }, done) => setImmediate(done, null, taskOf(request.id));
    const transport = transportTo((await theirServer(slowly, { "grpc.max_concurrent_streams": 2 })).port);
    const ids = Array.from({ length: 20 }, (_, index) => String(index).repeat(100_000));
    expect(await Promise.all(ids.map((id) => get(transport, id)))).toEqual(ids.map(taskOf));
  });

  it("finishes a call after the GOAWAY of grpc-js, and makes the next on a new connection", async () => {
    const arrived = gate();
    const old = await theirServer((_, done) => arrived.open(done));
    const transport = transportTo(old.port);
    const first = get(transport);
    const done = await arrived.opened;
    old.server.tryShutdown(() => {});
    await theirServer((_, done) => done(null, taskOf("new")), {}, old.port);
    expect(await get(transport)).toEqual(taskOf("new"));
    done(null, taskOf("old"));
    expect(await first).toEqual(taskOf("old"));
  });

  it("shows grpc-js its certificate, and checks the server's against the name that it was given", async () => {
    const { ca, server, alice, strangerCa } = certificates();
    const pair = { cert_chain: Buffer.from(server.cert), private_key: Buffer.from(server.key) };
    const whoAsks = (call, done) => done(null, taskOf(call.getAuthContext().sslPeerCertificate.subject.CN));
    const { port } = await theirServer(whoAsks, {}, 0, ServerCredentials.createSsl(Buffer.from(ca), [pair], true));
    const ask = (host, trusted) => {
      const tls = createSecureContext({ ...alice, ca: trusted });
      const transport = grpcTransport(`${host}:${port}`, { tls, resolve: loopback, limits: WIRE_LIMITS });
      return get(transport).finally(transport.close);
    };
    for (const host of ["localhost", "127.0.0.1"]) expect(await ask(host, ca)).toEqual(taskOf("alice"));
    await expect(ask("other.test", ca)).rejects.toMatchObject({ unsent: true, lasting: true });
    await expect(ask("localhost", strangerCa)).rejects.toMatchObject({ unsent: true, lasting: true });
  });

  it("repeats a refused call once, and knows that it had no effect", async () => {
    let refusals = 1;
    const server = bareServer((stream) =>
      refusals-- > 0 ? stream.close(constants.NGHTTP2_REFUSED_STREAM) : reply(stream, framed(Task, taskOf("t"))),
    );
    const transport = transportTo(await listening(server));
    expect(await get(transport)).toEqual(taskOf("t"));
    refusals = 2;
    await expect(get(transport)).rejects.toMatchObject({ name: "ConnectionError", unsent: true });
  });

  it("reads a compressed reply, up to its size limit", async () => {
    let size = 900;
    const server = bareServer((stream) => {
      const packed = gzipSync(toProtobuf(Task, taskOf("x".repeat(size))));
      reply(stream, Buffer.from([1, 0, 0, 0, packed.length, ...packed]), { "grpc-encoding": "gzip" });
    });
    const transport = transportTo(await listening(server), small);
    expect(await get(transport)).toEqual(taskOf("x".repeat(900)));
    size = 1001;
    await expect(get(transport)).rejects.toMatchObject({ code: "TOO_LARGE" });
  });

  it("reads a stream that ends well in its first headers", async () => {
    const events = transportTo(await listening(bareServer(succeed))).stream(
      "subscribeToTask",
      { id: "t" },
      { headers: {} },
    );
    expect(await events.next()).toEqual({ done: true, value: undefined });
  });

  it("gives no more events once its signal has aborted", async () => {
    const event = framed(OPERATIONS.subscribeToTask.response, { task: taskOf("x".repeat(3000)) });
    const transport = transportTo(
      await listening(bareServer((stream) => reply(stream, Buffer.concat([event, event])))),
    );
    const controller = new AbortController();
    const events = transport.stream("subscribeToTask", { id: "t" }, { headers: {}, signal: controller.signal });
    await events.next();
    controller.abort(new Error("Enough"));
    await expect(events.next()).rejects.toThrow("Enough");
  });

  it("passes on what its caller's own callback throws", async () => {
    const { transport } = await serveEndpoint(() => ({ extensions: ["urn:a"], unary: async () => taskOf("t") }));
    const error = new Error("Unwanted");
    const onExtensions = () => {
      throw error;
    };
    await expect(transport.unary("getTask", { id: "t" }, { headers: {}, onExtensions })).rejects.toBe(error);
  });

  const whole = framed(Task, taskOf("t"));
  const broken = { name: "ConnectionError", unsent: false };
  const page = (code) => (stream) =>
    stream.respond({ ":status": code, "content-type": "text/html" }) ?? stream.end("<html>");
  it.each([
    ["a proxy's 502", page(502), broken],
    ["a proxy's 401", page(401), { code: "UNAUTHENTICATED" }],
    ["a proxy's 404", page(404), { code: "METHOD_NOT_FOUND" }],
    ["a web page", page(200), { code: "INTERNAL", message: "It answered with HTTP 200, and not in gRPC" }],
    ["success in place of a reply", succeed, { code: "INVALID_AGENT_RESPONSE" }],
    [
      "an unknown compression",
      (stream) => reply(stream, squeezed, { "grpc-encoding": "snappy" }),
      { code: "INTERNAL" },
    ],
    ["a reset", (stream) => stream.close(constants.NGHTTP2_INTERNAL_ERROR), broken],
    ["a reply without a status", (stream) => stream.respond(GRPC) ?? stream.end(whole), broken],
    ["half a reply", (stream) => reply(stream, whole.subarray(0, -1)), { code: "INVALID_AGENT_RESPONSE" }],
    ["no reply", (stream) => reply(stream), { code: "INVALID_AGENT_RESPONSE" }],
  ])("fails at %s", async (_, answer, expected) => {
    await expect(get(transportTo(await listening(bareServer(answer))))).rejects.toMatchObject(expected);
  });

  it.each([
    ["speaks HTTP/1.1", (socket) => socket.end("HTTP/1.1 400 Bad Request\r\n\r\n")],
    ["hangs up", (socket) => socket.destroy()],
    ["stays silent", () => vi.advanceTimersByTime(10_000)],
  ])("sends nothing to a server that %s", async (_, greet) => {
    fakeTimers();
    const server = createTcpServer((socket) => socket.on("error", () => {}).once("data", () => greet(socket)));
    await expect(get(transportTo(await listening(server)))).rejects.toMatchObject({ unsent: true });
  });

  it("says what a server that hangs up may want", async () => {
    const server = createTcpServer((socket) => socket.resume().end());
    await expect(get(transportTo(await listening(server)))).rejects.toThrow("The server may want TLS");
  });

  it("gives up a connection that answers no ping", async () => {
    fakeTimers();
    const server = bareServer(() => vi.advanceTimersByTime(310_000 + 60_000));
    await expect(get(transportTo(await listening(server)))).rejects.toMatchObject(broken);
  });
});
