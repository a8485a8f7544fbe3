/** gRPC's server reflection, by which `grpcurl` lists and describes the services. It takes the credentials of any call. */
import { type Metadata, type Server, ServerInterceptingCall } from "@grpc/grpc-js";
import { ReflectionService } from "@grpc/reflection";
import type { Endpoint } from "../endpoint.ts";
import { protoFiles } from "./descriptors.ts";
import type { LimitedCall } from "./limited-call.ts";
import { GrpcInboundCall, type Peer } from "./server-call.ts";
import { statusOf } from "./status.ts";

export class Reflection {
  readonly #endpoint: Endpoint;
  /** Gathered once, since the library reads its .proto files each time that it is added to a server. */
  readonly #services: Parameters<Server["addService"]>[] = [];

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
    const fileDescriptorProtos = protoFiles();
    // The library takes the files from any type of a package.
    const files = { format: "Protocol Buffer 3 EnumDescriptorProto", type: {}, fileDescriptorProtos } as const;
    new ReflectionService({ files }).addToServer({ addService: (...service) => this.#services.push(service) });
  }

  addToServer(server: Pick<Server, "addService">): void {
    for (const service of this.#services) server.addService(...service);
  }

  /** The library's handler begins to read only once the caller has been let in. */
  intercept(call: LimitedCall, peer: Peer): ServerInterceptingCall {
    let inbound: GrpcInboundCall | undefined;
    const onReceiveMetadata = async (metadata: Metadata, next: (metadata: Metadata) => void): Promise<void> => {
      inbound = new GrpcInboundCall(peer, call.getHost(), metadata);
      try {
        const { callerKey } = await this.#endpoint.admit(inbound);
        // Tools leave this stream open and silent, which must not hold up their other calls.
        call.caller = `reflection ${callerKey}`;
        next(metadata);
      } catch (error) {
        call.sendStatus(statusOf(this.#endpoint.expose(error)));
      }
    };
    return new ServerInterceptingCall(call, {
      start: (next) => next({ onReceiveMetadata, onCancel: () => inbound?.abort() }),
    });
  }
}
