import { randomUUID } from "node:crypto";
import { SendMessageRequest } from "@a2a-js/sdk";
import { A2AService } from "@a2a-js/sdk/server/grpc";
import { checkOfficialEcho } from "./clients.ts";
import { GrpcConnection } from "./grpc-connection.ts";
import { addressOf, type Workload } from "./operation.ts";

const { path, requestSerialize, responseDeserialize } = A2AService.sendMessage;
/** A compression flag and a length. */
const PREFIX = 5;

export const sendGrpc: Workload = async ({ urls }) => {
  const url = await addressOf(urls, "GRPC");
  // The request is encoded once, and each call writes its own id over this one.
  const blank = randomUUID();
  const message = { messageId: blank, role: "ROLE_USER", parts: [{ text: `echo ${blank}` }] };
  const encoded = requestSerialize(SendMessageRequest.fromJSON({ message }));
  const template = Buffer.concat([Buffer.alloc(PREFIX), encoded]);
  template.writeUInt32BE(encoded.length, 1);
  const places = [template.indexOf(blank), template.lastIndexOf(blank)];

  return () => {
    const connection = new GrpcConnection(url, path);
    const frame = Buffer.from(template);
    return async () => {
      const id = randomUUID();
      for (const place of places) frame.write(id, place, "latin1");
      const { payload } = responseDeserialize((await connection.post(frame)).subarray(PREFIX));
      checkOfficialEcho(payload?.value, `echo ${id}`);
    };
  };
};
