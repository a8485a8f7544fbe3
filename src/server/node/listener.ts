import { once } from "node:events";
import { createServer, type Server, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { createServer as createTlsServer, type Server as TlsServer } from "node:tls";
import type { GrpcServer } from "../../bindings/grpc/server.ts";
import { Uploads, WHOLE_REQUEST_FACTOR } from "../../bindings/uploads.ts";
import { atMost, systemClock } from "../../system/clock.ts";
import type { Logger } from "../../system/logger.ts";
import type { Host } from "../host.ts";
import type { Config } from "../options.ts";
import { NodeExchange } from "./exchange.ts";
import type { Tls } from "./tls.ts";

/** Longer than load balancers keep an idle connection, so that they never reuse one that is being closed. */
const KEEP_ALIVE = 75_000;
/** How long answers that are on their way get to leave, at the close. */
const CLOSE_GRACE = 2000;
/** How many requests are served together. A batch of thousands outgrows the processor's caches, and slows even refusals. */
const MAX_BATCH = 64;
const HTTP2_PREFACE = "PRI";

/** One port for HTTP/1.1 and gRPC, told apart by a connection's first bytes or, under TLS, by ALPN. */
export class Listener {
  readonly #server: Server;
  readonly #config: Config;
  readonly #sockets = new Set<Socket>();
  readonly #httpListeners: ReturnType<Server["listeners"]>;
  #accept = (socket: Socket): void => void socket.on("error", () => socket.destroy());
  #grpc: Promise<GrpcServer> | undefined;

  constructor(config: Config) {
    const { patience, limits } = config;
    this.#config = config;
    this.#server = createServer({
      keepAliveTimeout: KEEP_ALIVE,
      headersTimeout: patience,
      requestTimeout: patience * WHOLE_REQUEST_FACTOR,
      connectionsCheckingInterval: Math.ceil(patience / 4),
    }).setTimeout(patience);
    this.#server.maxConnections = limits.connections;
    this.#httpListeners = this.#server.listeners("connection");
    const sockets = this.#sockets;
    function forget(this: Socket): void {
      sockets.delete(this);
    }
    this.#server.removeAllListeners("connection").on("connection", (socket: Socket) => {
      sockets.add(socket.on("close", forget));
      this.#accept(socket);
    });
  }

  /** Takes the port. Connections wait for `serve`. */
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

  serve(host: Pick<Host, "route" | "endpoint" | "isReady">, { logger, tls }: { logger: Logger; tls?: Tls }): void {
    const { bindings, limits, patience } = this.#config;
    const grpc = bindings.includes("GRPC");
    const uploads = new Uploads(limits.bufferedBytes);
    const server = this.#server;
    server.on("error", (err) => logger.error({ err }, "A connection could not be accepted"));
    let nextWarningAt = 0;
    server.on("drop", () => {
      if (Date.now() < nextWarningAt) return;
      nextWarningAt = Date.now() + 60_000;
      logger.warn(
        { limit: limits.connections },
        "Connections are being refused. Raise limits.connections to take more.",
      );
    });
    // The requests of one turn of the event loop are served together. Their bodies have then arrived, and their answers
    // leave one after another: a lone write has to wake its reader, which costs more than many an answer does.
    const batch: NodeExchange[] = [];
    const serveBatch = (): void => {
      for (const exchange of batch.splice(0)) void exchange.answer(() => host.route(exchange, exchange.path), logger);
    };
    server.on("request", (request, response) => {
      const exchange = new NodeExchange(request, response.on("timeout", dropIfStalled), uploads);
      if (batch.length === MAX_BATCH) serveBatch();
      if (batch.push(exchange) === 1) setImmediate(serveBatch);
    });
    const handOver = (socket: Socket, isHttp2: boolean): void => {
      if (!isHttp2 || !grpc) {
        for (const listener of this.#httpListeners) listener.call(server, socket);
        socket.resume();
        return;
      }
      this.#grpc ??= import("../../bindings/grpc/server.ts").then(({ grpcServer }) =>
        grpcServer(host.endpoint, { uploads, patience, logger, streams: limits.grpcStreams, isReady: host.isReady }),
      );
      this.#grpc.then(
        (it) => it.inject(socket),
        (err: Error) => {
          logger.error({ err }, "gRPC could not be started");
          socket.destroy();
        },
      );
    };
    const secure = tls && tlsTerminator(tls, grpc, patience, handOver);
    this.#accept = (socket) => {
      if (!secure) return peek(socket, patience, handOver);
      // A caller that refuses our certificate hangs up in mid-handshake, which must free the connection.
      socket.allowHalfOpen = false;
      secure.emit("connection", socket);
    };
    for (const socket of this.#sockets) this.#accept(socket);
  }

  async close(): Promise<void> {
    const server = this.#server;
    const closed = new Promise((resolve) => server.close(resolve));
    const sweep = setInterval(() => server.closeIdleConnections(), 5);
    for (const socket of this.#sockets) if (socket.bytesRead === 0) socket.destroy();
    this.#grpc?.then((grpc) => grpc.close()).catch(() => {});
    await atMost(systemClock, CLOSE_GRACE, closed);
    clearInterval(sweep);
    for (const socket of this.#sockets) socket.destroy();
  }
}

/** A connection has been silent. That is the caller's doing only if it has something left to send or to take. */
function dropIfStalled(this: ServerResponse): void {
  if (!this.req.complete || this.writableLength > 0) this.destroy();
}

type HandOver = (socket: Socket, isHttp2: boolean) => void;

function tlsTerminator({ pem }: Tls, grpc: boolean, handshakeTimeout: number, decided: HandOver): TlsServer {
  return createTlsServer({
    ...pem,
    handshakeTimeout,
    // The server's order decides. So browsers and curl, which offer both, get HTTP/1.1, and gRPC offers only h2.
    ALPNProtocols: grpc ? ["http/1.1", "h2"] : ["http/1.1"],
    requestCert: pem.ca !== undefined,
    // The card is public and other schemes may do, so a missing certificate is for the guards to judge.
    rejectUnauthorized: false,
  })
    .on("tlsClientError", (_error, socket) => socket.destroy())
    .on("secureConnection", (socket) => {
      socket.on("error", () => socket.destroy());
      // A second handshake could swap the certificate after Node has judged the first.
      socket.disableRenegotiation();
      socket.allowHalfOpen = true;
      decided(socket, socket.alpnProtocol === "h2");
    });
}

function drop(this: Socket): void {
  this.destroy();
}

/** Looks at the first bytes and puts them back. */
function peek(socket: Socket, timeout: number, decided: HandOver): void {
  const look = (): void => {
    const first: Buffer | null = socket.read(HTTP2_PREFACE.length);
    if (!first) return;
    socket.off("readable", look).off("end", drop).off("timeout", drop).setTimeout(0);
    socket.pause().unshift(first);
    decided(socket, first.toString("latin1") === HTTP2_PREFACE);
  };
  socket.on("error", drop).on("end", drop).on("readable", look).setTimeout(timeout, drop);
}
