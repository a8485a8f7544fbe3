/** `node:http` with canned replies: no validation and no store. The ceiling, and what clients are timed on. */
import { answer } from "../child.ts";
import { listen, onBody } from "../loopback.ts";
import type { ServerCalls } from "../measure.ts";
import { cardAt, chunkText } from "../script.ts";

type Reply = [type: string, body: string];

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
];
const EVENT_TEXTS = EVENTS.map((event) => JSON.stringify(event));

function taskFor(message: { parts: unknown[] }): object {
  const artifacts = [{ artifactId, parts: message.parts }];
  return { id: taskId, contextId, status: completed, artifacts, history: [message] };
}

function streamOf(opening: string, closing: string): Reply {
  return ["text/event-stream", `data: ${opening}${EVENT_TEXTS.join(`${closing}\n\ndata: ${opening}`)}${closing}\n\n`];
}

const json = (value: object): Reply => ["application/json", JSON.stringify(value)];

function replyTo(path: string | undefined, body: string): Reply {
  const { id, method, params, message } = JSON.parse(body);
  if (path === "/rest/message:stream") return streamOf("", "");
  if (path === "/rest/message:send") return json({ task: taskFor(message) });
  if (method === "SendStreamingMessage") return streamOf(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":`, "}");
  return json({ jsonrpc: "2.0", id, result: { task: taskFor(params.message) } });
}

answer({
  async start({ work }) {
    const grpc = work.endsWith("Grpc") && {
      GRPC: await (await import("./bare-grpc.ts")).listenGrpc(taskFor({ parts: [] }), EVENTS),
    };
    const url: string = await listen((request, response) =>
      onBody(request, (body) => {
        const [type, reply] = body
          ? replyTo(request.url, body)
          : json(cardAt({ JSONRPC: url, "HTTP+JSON": `${url}/rest`, ...grpc }));
        response.setHeader("content-type", type).end(reply);
      }),
    );
    return url;
  },
} satisfies ServerCalls);
