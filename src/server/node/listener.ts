import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import type { GrpcServer } from "../../bindings/grpc/server.ts";
import { atMost, systemClock } from "../../engine/clock.ts";
import type { Logger } from "../../engine/settings.ts";
import type { Host } from "../host.ts";
import { NodeExchange } from "./exchange.ts";

/** Longer than load balancers keep an idle connection, so that they never reuse one that is being closed. */
const KEEP_ALIVE = 75_000;
/** How long answers that are on their way get to leave, at the close. */
const LAST_WORDS = 2000;
const HTTP2_PREFACE = "PRI";

/** One port for HTTP/1.1 and gRPC, told apart by a connection's first bytes. */
export class Listener {
  readonly #server: Server = createServer({ keepAliveTimeout: KEEP_ALIVE });
  readonly #sockets = new Set<Socket>();
  #grpc: Promise<GrpcServer> | undefined;

  /** Takes the port. Nothing is answered before `serve`, which has to follow without a pause. */
  async open(port: number, host: string): Promise<AddressInfo> {
    try {
      await once(this.#server.listen(port, host), "listening");
    } catch (cause) {
      const inUse = (cause as NodeJS.ErrnoException).code === "EADDRINUSE";
      const why = inUse ? "the port is in use. Stop what uses it, or choose another port." : (cause as Error).message;
      throw new Error(`Cannot listen on ${host}:${port}: ${why}`, { cause });
    }
    return this.#server.address() as AddressInfo;
  }

  serve(host: Host, { grpc, logger }: { grpc: boolean; logger: Logger }): void {
    const server = this.#server;
    server.on("error", (err) => logger.error({ err }, "A connection could not be accepted"));
    server.on("request", async (request, response) => {
      const exchange = new NodeExchange(request, response);
      try {
        await exchange.respond(await host.route(exchange, exchange.path));
      } catch (err) {
        logger.error({ err }, "A response could not be written");
        response.destroy();
      }
    });
    const httpListeners = server.listeners("connection");
    server.removeAllListeners("connection").on("connection", (socket: Socket) => {
      this.#sockets.add(socket.once("close", () => this.#sockets.delete(socket)));
      peek(socket, server.headersTimeout, (isHttp2) => {
        if (isHttp2 && grpc) {
          this.#grpc ??= import("../../bindings/grpc/server.ts").then(({ grpcServer }) => grpcServer(host.endpoint));
          this.#grpc.then(
            (it) => it.inject(socket),
            (err: Error) => {
              logger.error({ err }, "gRPC could not be started");
              socket.destroy();
            },
          );
          return;
        }
        for (const listener of httpListeners) listener.call(server, socket);
        socket.resume();
      });
    });
  }

  async close(): Promise<void> {
    const server = this.#server;
    const closed = new Promise((resolve) => server.close(resolve));
    const sweep = setInterval(() => server.closeIdleConnections(), 5);
    for (const socket of this.#sockets) if (socket.bytesRead === 0) socket.destroy();
    this.#grpc?.then((grpc) => grpc.close()).catch(() => {});
    await atMost(systemClock, LAST_WORDS, closed);
    clearInterval(sweep);
    for (const socket of this.#sockets) socket.destroy();
  }
}

/** Looks at the first bytes and puts them back. */
function peek(socket: Socket, timeout: number, decided: (isHttp2: boolean) => void): void {
  const drop = (): void => void socket.destroy();
  const look = (): void => {
    const first: Buffer | null = socket.read(HTTP2_PREFACE.length);
    if (!first) return;
    socket.off("readable", look).off("end", drop).off("timeout", drop).setTimeout(0);
    socket.pause().unshift(first);
    decided(first.toString("latin1") === HTTP2_PREFACE);
  };
  socket.on("error", drop).on("end", drop).on("readable", look).setTimeout(timeout, drop);
}
