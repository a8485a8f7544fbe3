import type { Duplex } from "node:stream";
import { Server, ServerCredentials, ServerInterceptingCall, type ServerInterceptor } from "@grpc/grpc-js";
import { OPERATION_NAMES } from "../../protocol/operations.ts";
import type { Endpoint } from "../endpoint.ts";
import { formsOf, GRPC_03, type Method } from "../v03/dialects.ts";
import { ServerCall } from "./server-call.ts";
import type { PaceRules } from "./server-pace.ts";
import { channelOptions, pathOf } from "./service.ts";

export interface GrpcServer {
  /** Takes over a connection whose unread bytes begin with the HTTP/2 preface. */
  inject(socket: Duplex): void;
  /** Refuses new calls, and resolves once those under way have ended. */
  close(): Promise<void>;
}

export interface GrpcRules extends PaceRules {
  /** Calls at once on one connection. */
  readonly streams: number;
}

/** A connection with no call is closed after this long. Clients open another when they need one. */
const IDLE_MS = 300_000;
/** Well within the minute after which load balancers commonly drop a silent connection. */
const PING_MS = 20_000;

const METHODS = new Map<string, Method>([
  ...OPERATION_NAMES.map((name) => [pathOf(name), { name }] as const),
  ...formsOf(GRPC_03).map(([name]) => [pathOf(name, GRPC_03), { name, dialect: GRPC_03 }] as const),
]);
const asIs = (bytes: Buffer): Buffer => bytes;
const nothing = (): void => {};

/**
 * Serves the gRPC binding (spec §10) on connections that another listener accepted.
 *
 * Calls are answered by an interceptor, and never reach a handler: grpc-js runs a handler only after it has read the
 * whole request, which a stranger must not be able to make it do.
 */
export function grpcServer(endpoint: Endpoint, rules?: GrpcRules): GrpcServer {
  const answer: ServerInterceptor = ({ path }, call) => {
    const method = METHODS.get(path);
    if (method !== undefined) call.start(new ServerCall(call, method, endpoint, rules));
    return new ServerInterceptingCall(call, { start: nothing });
  };
  const server = new Server({
    ...channelOptions(endpoint.limits),
    "grpc.keepalive_time_ms": PING_MS,
    "grpc.max_connection_idle_ms": IDLE_MS,
    ...(rules && { "grpc.max_concurrent_streams": Math.min(rules.streams, 2 ** 31 - 1) }),
    interceptors: [answer],
  });
  for (const path of METHODS.keys()) server.register(path, nothing, asIs, asIs, "unary");
  const injector = server.createConnectionInjector(ServerCredentials.createInsecure());
  let closing: Promise<void> | undefined;
  return {
    inject(socket: Duplex): void {
      if (closing) socket.destroy();
      else injector.injectConnection(socket);
    },
    close(): Promise<void> {
      closing ??= new Promise((resolve) => server.tryShutdown(() => resolve()));
      return closing;
    },
  };
}
