import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import {
  Server,
  ServerCredentials,
  ServerInterceptingCall,
  type ServerInterceptor,
  type ServiceDefinition,
} from "@grpc/grpc-js";
import { OPERATION_NAMES } from "../../protocol/operations.ts";
import type { Endpoint } from "../endpoint.ts";
import { describeCertificate } from "../network/certificates.ts";
import { GRPC_03, type Method, operationsOf } from "../v03/dialects.ts";
import { deferringCompressed, Inflater } from "./compression.ts";
import { Connection, type ConnectionOptions } from "./connection.ts";
import type { Health } from "./health.ts";
import { Leftovers } from "./leftovers.ts";
import { LimitedCall } from "./limited-call.ts";
import type { Reflection } from "./reflection.ts";
import { type Peer, ServerCall } from "./server-call.ts";
import { asBytes, channelOptions, pathOf } from "./service.ts";

export interface GrpcServer {
  /** Takes over a connection whose unread bytes begin with the HTTP/2 preface. */
  inject(socket: Socket): void;
  /** Tells callers to begin no more calls. Each connection closes once those under way have ended. */
  close(): void;
}

export interface GrpcServerOptions extends Pick<ConnectionOptions, "uploads" | "streams" | "patience" | "logger"> {
  /** What `grpc.health.v1` reports. It never rejects. */
  isReady(): Promise<boolean>;
}

/** Well within the minute after which load balancers commonly drop a silent connection. */
const PING_MS = 20_000;
/** What a request for health or reflection may inflate to. It holds one name, which reflection repeats in its answer. */
const STANDARD_REQUEST_BYTES = 4096;
const METHODS = new Map<string, Method>([
  ...OPERATION_NAMES.map((name) => [pathOf(name), { name }] as const),
  ...operationsOf(GRPC_03).map(([name]) => [pathOf(name, GRPC_03), { name, dialect: GRPC_03 }] as const),
]);
const nothing = (): void => {};

/** Serves the gRPC binding (spec §10), with health and reflection, on connections that another listener accepted. */
export async function grpcServer(endpoint: Endpoint, options: GrpcServerOptions): Promise<GrpcServer> {
  const { messageBytes } = endpoint.limits;
  const connectionOptions = { ...options, messageBytes, leftovers: new Leftovers<Connection>(4 * messageBytes) };
  const { health, reflection } = await standardServices(endpoint, options);
  const connections = new Set<Connection>();
  const inflater = new Inflater();
  const readRequest = deferringCompressed(asBytes, messageBytes);
  let isClosing = false;

  /**
   * A2A's calls are answered here, and never reach a handler: grpc-js runs a handler only after it has read the whole
   * request, which a caller must not be able to make it do before it has authenticated.
   */
  function interceptorFor(connection: Connection, peer: Peer): ServerInterceptor {
    return ({ path }, next) => {
      const call = new LimitedCall(next, connection, inflater);
      const method = METHODS.get(path);
      if (!method) return health?.intercept(path, call) ?? reflection?.intercept(call, peer) ?? call;
      call.start(new ServerCall(call, method, endpoint, peer));
      return new ServerInterceptingCall(call, { start: nothing });
    };
  }

  /** Each connection has a `Server` of its own, since nothing else tells an interceptor which one a call came by. */
  function serve(socket: Socket): void {
    const verified = socket instanceof TLSSocket && socket.authorized ? socket.getPeerCertificate() : undefined;
    const peer = { certificate: describeCertificate(verified), address: socket.remoteAddress };
    const connection = new Connection(socket, connectionOptions);
    connections.add(connection);
    connection.stream.on("close", () => connections.delete(connection));
    const server = new Server({
      ...channelOptions(endpoint.limits),
      "grpc.keepalive_time_ms": PING_MS,
      "grpc.max_concurrent_streams": Math.min(options.streams, 2 ** 31 - 1),
      interceptors: [interceptorFor(connection, peer)],
    });
    for (const path of METHODS.keys()) server.register(path, nothing, asBytes, readRequest, "unary");
    const addService: Server["addService"] = (service, handlers) => server.addService(deferring(service), handlers);
    health?.addToServer({ addService });
    reflection?.addToServer({ addService });
    // TLS has ended at the listener.
    server.createConnectionInjector(ServerCredentials.createInsecure()).injectConnection(connection.stream);
  }

  return {
    inject(socket) {
      if (isClosing || socket.destroyed) socket.destroy();
      else serve(socket.setNoDelay());
    },
    close() {
      isClosing = true;
      health?.close();
      for (const connection of connections) connection.drain();
    },
  };
}

/** A standard service whose compressed requests wait for the inflater, as A2A's do. */
function deferring(service: ServiceDefinition): ServiceDefinition {
  const methods = Object.entries(service).map(([name, method]) => {
    const requestDeserialize = deferringCompressed(method.requestDeserialize, STANDARD_REQUEST_BYTES);
    return [name, { ...method, requestDeserialize }] as const;
  });
  return Object.fromEntries(methods);
}

/** Their libraries read .proto files from their own folders. A bundle may lack those, and still has to serve A2A. */
async function standardServices(
  endpoint: Endpoint,
  { isReady, logger }: GrpcServerOptions,
): Promise<{ health?: Health; reflection?: Reflection }> {
  try {
    const [{ Health }, { Reflection }] = await Promise.all([import("./health.ts"), import("./reflection.ts")]);
    return { health: new Health(isReady), reflection: new Reflection(endpoint) };
  } catch (err) {
    logger.warn(
      { err },
      "gRPC is served without health checks and reflection. In a bundle, keep grpc-health-check and @grpc/reflection external.",
    );
    return {};
  }
}
