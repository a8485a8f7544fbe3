import { randomBytes, randomUUID } from "node:crypto";
import { SendMessageRequest } from "@a2a-js/sdk";
import { A2AService } from "@a2a-js/sdk/server/grpc";
import { framed, messagesIn, PREFIX } from "../grpc-frames.ts";
import { CHUNKS, checkOfficialEcho, officialStreamCheck } from "./clients.ts";
import { GrpcConnection } from "./grpc-connection.ts";
import { addressOf, check, type Workload } from "./operation.ts";

const { sendMessage, sendStreamingMessage, getTask } = A2AService;
const BLANK = randomUUID();

/** A request is encoded once, and each call writes its own id over every `BLANK`. Gives the response's body. */
function caller(url: URL, path: string, request: Buffer): (id: string) => Promise<Buffer> {
  const connection = new GrpcConnection(url, path);
  const frame = framed(request);
  const places = new Set([frame.indexOf(BLANK), frame.lastIndexOf(BLANK)]);
  return (id) => {
    for (const place of places) frame.write(id, place, "latin1");
    return connection.post(frame);
  };
}

function saying(text: string, more: object[] = [], configuration?: object): Buffer {
  const message = { messageId: BLANK, role: "ROLE_USER", parts: [{ text }, ...more] };
  return sendMessage.requestSerialize(SendMessageRequest.fromJSON({ message, configuration }));
}

export const sendGrpc: Workload = async ({ urls }) => {
  const url = await addressOf(urls, "GRPC");
  return () => {
    const call = caller(url, sendMessage.path, saying(`echo ${BLANK}`));
    return async () => {
      const id = randomUUID();
      const { payload } = sendMessage.responseDeserialize((await call(id)).subarray(PREFIX));
      checkOfficialEcho(payload?.value, `echo ${id}`);
    };
  };
};

export const streamGrpc: Workload = async ({ urls }) => {
  const url = await addressOf(urls, "GRPC");
  return () => {
    const call = caller(url, sendStreamingMessage.path, saying(`stream ${CHUNKS}`));
    return async () => {
      const stream = officialStreamCheck();
      for (const message of messagesIn(await call(randomUUID())))
        stream.hear(sendStreamingMessage.responseDeserialize(message));
      stream.end();
    };
  };
};

/** @param next Goes round the stored tasks, whose ids are as long as a UUID. */
export function getGrpc(next: () => { id: string; text: string }): Workload {
  return async ({ urls }) => {
    const url = await addressOf(urls, "GRPC");
    return () => {
      const call = caller(url, getTask.path, getTask.requestSerialize({ tenant: "", id: BLANK }));
      return async () => {
        const { id, text } = next();
        checkOfficialEcho(getTask.responseDeserialize((await call(id)).subarray(PREFIX)), text);
      };
    };
  };
}

export const fileGrpc: Workload = async ({ urls }) => {
  const url = await addressOf(urls, "GRPC");
  const file = randomBytes(1_000_000);
  const request = saying(`echo ${BLANK}`, [{ raw: file.toString("base64") }], { historyLength: 0 });
  return () => {
    const call = caller(url, sendMessage.path, request);
    return async () => {
      const id = randomUUID();
      const { payload } = sendMessage.responseDeserialize((await call(id)).subarray(PREFIX));
      checkOfficialEcho(payload?.value, `echo ${id}`);
      const back = payload?.$case === "task" && payload.value.artifacts[0]?.parts[1]?.content;
      check(back && back.$case === "raw" && file.equals(back.value), "the file back", id);
    };
  };
};
