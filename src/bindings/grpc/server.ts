import { constants, createServer, type ServerHttp2Session, type ServerHttp2Stream } from "node:http2";
import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import type { Endpoint } from "../endpoint.ts";
import { describeCertificate } from "../network/certificates.ts";
import type { Uploads } from "../uploads.ts";
import { Connection } from "./connection.ts";
import { LOOKS, ServerCall } from "./server-call.ts";
import { SESSION_OPTIONS } from "./service.ts";

export interface GrpcServer {
  /** Takes over a connection whose unread bytes begin with the HTTP/2 preface. */
  inject(socket: Socket): void;
  /** Refuses new calls. Each connection closes once those under way have ended. */
  close(): void;
}

export interface GrpcRules {
  readonly uploads: Uploads;
  /** How long a caller may neither send what it has begun nor take what is ready, in milliseconds. */
  readonly patience: number;
  /** Calls at once on one connection. */
  readonly streams: number;
}

/** Well within the minute after which load balancers commonly drop a silent connection. */
const PING_MS = 20_000;
const ignore = (): void => {};
const refuse = (stream: ServerHttp2Stream): void => stream.close(constants.NGHTTP2_REFUSED_STREAM);

/** Serves the gRPC binding (spec §10) on connections that another listener accepted. */
export function grpcServer(endpoint: Endpoint, { uploads, patience, streams }: GrpcRules): GrpcServer {
  const settings = { maxConcurrentStreams: Math.min(streams, 2 ** 31 - 1) };
  const server = createServer({ ...SESSION_OPTIONS, settings });
  const sessions = new Set<ServerHttp2Session>();
  let isClosing = false;
  // The calls of one turn of the event loop are served together, so that their answers leave one after another.
  const arrived: ServerCall[] = [];
  function admitAll(): void {
    for (const call of arrived.splice(0)) void call.admit();
  }

  function serve(session: ServerHttp2Session, socket: Socket): void {
    const peer = socket instanceof TLSSocket && socket.authorized ? socket.getPeerCertificate() : undefined;
    const connection = new Connection<ServerCall>(session, socket, PING_MS);
    const address = socket.remoteAddress;
    const line = { endpoint, uploads, connection, certificate: describeCertificate(peer), address };
    const watch = setInterval(() => connection.calls.forEach(ServerCall.look), patience / LOOKS).unref();
    sessions.add(session.on("close", () => sessions.delete(session) && clearInterval(watch)));
    session.on("stream", (stream, headers) => {
      if (connection.isClosing) setImmediate(refuse, stream.on("error", ignore));
      else if (arrived.push(new ServerCall(stream, headers, line)) === 1) setImmediate(admitAll);
    });
  }

  return {
    inject(socket) {
      // HTTP/2 hears that a caller has hung up only from the socket's close.
      socket.allowHalfOpen = false;
      if (isClosing || socket.destroyed) socket.destroy();
      else server.once("session", (session) => serve(session, socket)).emit("connection", socket);
    },
    close() {
      isClosing = true;
      for (const session of sessions) session.close();
    },
  };
}
