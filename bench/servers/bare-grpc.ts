/** `node:http2` with canned gRPC replies. */
import { once } from "node:events";
import { createServer } from "node:http2";
import type { AddressInfo } from "node:net";
import { SendMessageResponse, StreamResponse } from "@a2a-js/sdk";
import { A2AService } from "@a2a-js/sdk/server/grpc";
import { framed, PREFIX } from "../grpc-frames.ts";

const { sendMessage, sendStreamingMessage } = A2AService;

/** Gives the address. @param task Gets each request's message as its history, and its parts as its artifact's. */
export async function listenGrpc(task: object, events: object[]): Promise<string> {
  const stream = Buffer.concat(
    events.map((event) => framed(sendStreamingMessage.responseSerialize(StreamResponse.fromJSON(event)))),
  );
  const reply = SendMessageResponse.fromJSON({ task });
  function echo(request: Buffer): Buffer {
    const { message } = sendMessage.requestDeserialize(request.subarray(PREFIX));
    if (message && reply.payload?.$case === "task") {
      reply.payload.value.history = [message];
      for (const artifact of reply.payload.value.artifacts) artifact.parts = message.parts;
    }
    return framed(sendMessage.responseSerialize(reply));
  }

  const server = createServer().on("stream", (call, headers) => {
    const chunks: Buffer[] = [];
    call.on("data", (chunk: Buffer) => chunks.push(chunk));
    call.on("wantTrailers", () => call.sendTrailers({ "grpc-status": "0" }));
    call.on("end", () => {
      call.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
      call.end(headers[":path"] === sendMessage.path ? echo(Buffer.concat(chunks)) : stream);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}
