import { once } from "node:events";
import { connect } from "node:http2";
import { createServer } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Client, credentials } from "@grpc/grpc-js";
import { onTestFinished, vi } from "vitest";
import { grpcTransport } from "../../dist/bindings/grpc/client.js";
import { grpcServer } from "../../dist/bindings/grpc/server.js";
import { toProtobuf } from "../../dist/bindings/grpc/to-protobuf.js";
import { Uploads } from "../../dist/bindings/uploads.js";
import { A2AError } from "../../dist/protocol/errors.js";
import { WIRE_LIMITS } from "../../dist/protocol/limits.js";

/** Fakes the timers alone: sockets still need turns of the event loop. */
export function fakeTimers() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
}

/** A message with gRPC's prefix: not compressed, and its length. */
export function framed(shape, message) {
  const bytes = toProtobuf(shape, message);
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(bytes.length, 1);
  return Buffer.concat([prefix, bytes]);
}

/** A client of grpc-js, with a connection of its own. */
export function clientOf(address, options = {}) {
  const own = { "grpc.enable_http_proxy": 0, "grpc.use_local_subchannel_pool": 1 };
  const client = new Client(address, credentials.createInsecure(), { ...own, ...options });
  onTestFinished(() => client.close());
  return client;
}

/** A connection of Node's own client, which knows nothing of gRPC. */
export function sessionTo(url) {
  const session = connect(url).on("error", () => {});
  onTestFinished(async () => {
    // A test may end within the session's parser. Node would go on parsing with freed memory, and could crash.
    await nextTurn();
    session.destroy();
  });
  return session;
}

export const loopback = async () => ["127.0.0.1"];

export function transportTo(port, limits = WIRE_LIMITS) {
  const transport = grpcTransport(`127.0.0.1:${port}`, { tls: false, resolve: loopback, limits });
  onTestFinished(() => transport.close());
  return transport;
}

export async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** Serves an endpoint made of `admit` for one test, taking each connection after its first bytes as `serve` does. */
export async function serveEndpoint(admit, options = {}) {
  const { limits = WIRE_LIMITS, clientLimits = WIRE_LIMITS, port = 0, patience = 30_000 } = options;
  const expose = (error) => (error instanceof A2AError ? error : new A2AError("INTERNAL", "Masked"));
  const logger = { warn: vi.fn() };
  const uploads = new Uploads(options.bufferedBytes ?? 2 ** 28);
  const isReady = async () => true;
  const grpc = await grpcServer({ limits, admit, expose }, { uploads, patience, streams: 1000, logger, isReady });
  const sockets = [];
  const listener = createServer({ allowHalfOpen: true }, (socket) => {
    sockets.push(socket);
    socket.once("data", (first) => {
      socket.pause().unshift(first);
      grpc.inject(socket);
    });
  });
  await once(listener.listen(port, "127.0.0.1"), "listening");
  const address = `127.0.0.1:${listener.address().port}`;
  const transport = grpcTransport(address, { tls: false, resolve: loopback, limits: clientLimits });
  async function stop() {
    for (const socket of sockets) socket.destroy();
    await new Promise((resolve) => listener.close(resolve));
  }
  onTestFinished(async () => {
    transport.close();
    await stop();
  });
  return { address, port: listener.address().port, transport, grpc, sockets, logger, stop };
}
