/** `node:http` with canned JSON-RPC replies: no validation and no store. The ceiling, and what clients are timed on. */
import { answer } from "../child.ts";
import { listen, onBody } from "../loopback.ts";
import type { ServerCalls } from "../measure.ts";
import { cardAt, chunkText } from "../script.ts";

const taskId = "01940000-0000-7000-8000-000000000001";
const contextId = "01940000-0000-7000-8000-000000000002";
const artifactId = "01940000-0000-7000-8000-000000000003";
const timestamp = new Date().toISOString();
const completed = { state: "TASK_STATE_COMPLETED", timestamp };

const EVENTS = [
  { task: { id: taskId, contextId, status: { state: "TASK_STATE_WORKING", timestamp } } },
  ...Array.from({ length: 100 }, (_, index) => ({
    artifactUpdate: {
      taskId,
      contextId,
      artifact: { artifactId, parts: [{ text: chunkText(index) }] },
      append: index > 0,
      lastChunk: index === 99,
    },
  })),
  { statusUpdate: { taskId, contextId, status: completed } },
].map((event) => JSON.stringify(event));

function replyTo(body: string): [type: string, reply: string] {
  const { id, method, params } = JSON.parse(body);
  if (method === "SendStreamingMessage") {
    const opening = `data: {"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":`;
    return ["text/event-stream", `${opening}${EVENTS.join(`}\n\n${opening}`)}}\n\n`];
  }
  const { message } = params;
  const artifacts = [{ artifactId, parts: message.parts }];
  const task = { id: taskId, contextId, status: completed, artifacts, history: [message] };
  return ["application/json", JSON.stringify({ jsonrpc: "2.0", id, result: { task } })];
}

answer({
  async start() {
    const url: string = await listen((request, response) =>
      onBody(request, (body) => {
        const [type, reply] = body ? replyTo(body) : ["application/json", JSON.stringify(cardAt({ JSONRPC: url }))];
        response.setHeader("content-type", type).end(reply);
      }),
    );
    return url;
  },
} satisfies ServerCalls);
