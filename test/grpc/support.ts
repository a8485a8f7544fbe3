import { once } from "node:events";
import { createServer } from "node:net";
import { onTestFinished, vi } from "vitest";
import { grpcTransport } from "../../dist/bindings/grpc/client.js";
import { grpcServer } from "../../dist/bindings/grpc/server.js";
import { Uploads } from "../../dist/bindings/uploads.js";
import { A2AError } from "../../dist/protocol/errors.js";
import { WIRE_LIMITS } from "../../dist/protocol/limits.js";

/** Fakes the timers alone: sockets still need turns of the event loop. */
export function fakeTimers() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
}

export function transportTo(port, limits = WIRE_LIMITS) {
  const transport = grpcTransport(`127.0.0.1:${port}`, { tls: false, limits });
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
  const grpc = grpcServer({ limits, admit, expose }, { uploads: new Uploads(2 ** 28), patience, streams: 1000 });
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
  const transport = grpcTransport(address, { tls: false, limits: clientLimits });
  async function stop() {
    for (const socket of sockets) socket.destroy();
    await new Promise((resolve) => listener.close(resolve));
  }
  onTestFinished(async () => {
    transport.close();
    await stop();
  });
  return { address, port: listener.address().port, transport, grpc, sockets, stop };
}
