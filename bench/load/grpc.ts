/** Blocking sends over gRPC, on `node:http2` alone, which costs a fraction of a grpc-js client. */
import { randomUUID } from "node:crypto";
import { type ClientHttp2Session, connect } from "node:http2";
import { SendMessageRequest } from "@a2a-js/sdk";
import { A2AService } from "@a2a-js/sdk/server/grpc";
import { checkOfficialEcho } from "./clients.ts";
import { addressOf, type Workload } from "./operation.ts";

const { path, requestSerialize, responseDeserialize } = A2AService.sendMessage;
const HEADERS = {
  ":method": "POST",
  ":path": path,
  "content-type": "application/grpc",
  te: "trailers",
  "a2a-version": "1.0",
};
/** A compression flag and a length. */
const PREFIX = 5;

function post(session: ClientHttp2Session, frame: Buffer): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let status: unknown;
    session
      .request(HEADERS)
      .on("data", (chunk) => chunks.push(chunk))
      .on("trailers", (trailers) => {
        status = trailers["grpc-status"];
      })
      .on("error", reject)
      .on("close", () => (status === "0" ? resolve(Buffer.concat(chunks)) : reject(new Error("A gRPC call failed"))))
      .end(frame);
  });
}

export const sendGrpc: Workload = async ({ urls }) => {
  const { origin } = await addressOf(urls, "GRPC");
  // The request is encoded once, and each call writes its own id over this one.
  const blank = randomUUID();
  const message = { messageId: blank, role: "ROLE_USER", parts: [{ text: `echo ${blank}` }] };
  const encoded = requestSerialize(SendMessageRequest.fromJSON({ message }));
  const template = Buffer.concat([Buffer.alloc(PREFIX), encoded]);
  template.writeUInt32BE(encoded.length, 1);
  const places = [template.indexOf(blank), template.lastIndexOf(blank)];

  return () => {
    const session = connect(origin);
    const frame = Buffer.from(template);
    return async () => {
      const id = randomUUID();
      for (const place of places) frame.write(id, place, "latin1");
      const { payload } = responseDeserialize((await post(session, frame)).subarray(PREFIX));
      checkOfficialEcho(payload?.value, `echo ${id}`);
    };
  };
};
