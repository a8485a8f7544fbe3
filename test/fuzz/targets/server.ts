/** What a server reads, through a whole handler. Its log must stay free of errors. */
import { deepStrictEqual, ok } from "node:assert";
import { createRequire } from "node:module";
import { TaskState } from "@a2a-js/sdk";
import { AgentEvent } from "@a2a-js/sdk/server";
import { apiKey, basic, bearer, defineAgent, fetchHandler } from "holdfast-a2a";
import { fromExecutor } from "holdfast-a2a/official";
import { decode } from "../../../dist/protocol/decode.js";
import { StreamResponse } from "../../../dist/protocol/schema.js";
import { SendMessageRequest } from "../../../dist/protocol/schema-requests.js";
import { bodies, texts } from "../mutations.ts";
import { ID, message03, protoMessage03, send, URL_OF_AGENT, webhook } from "../seeds.ts";
import { asJson, LONG_HOST, Refused, type Targets, withValue } from "../target.ts";

const acp = createRequire(import.meta.url)("acp-sdk");

const logged: unknown[] = [];
const handlerOf = (agent) =>
  fetchHandler(agent, {
    url: URL_OF_AGENT,
    store: "memory:",
    acp: true,
    allowAnonymous: true,
    cors: ["https://page.test"],
    resolve: () => Promise.reject(new Error("No such name")),
    logger: { info() {}, warn() {}, error: ({ err }, words) => logged.push(err ?? new Error(words)) },
  });

const about = { name: "echo", description: "Gives back the parts" };
const run = (task) => [...task.message.parts];
const known = (secret: string) => (secret === "secret" ? { id: "ann" } : undefined);
const auth = [bearer(known), basic((_, password) => known(password)), apiKey(known, { cookie: "key" })];
/** It adds a part without content, as the types of the SDK allow. */
const executor = {
  async execute({ taskId: id, contextId, userMessage: { parts } }, bus) {
    const status = { state: TaskState.TASK_STATE_COMPLETED };
    bus.publish(
      AgentEvent.task({ id, contextId, status, artifacts: [{ artifactId: "a", parts: [...parts, {}] }], history: [] }),
    );
  },
  async cancelTask() {},
};
const open = await handlerOf(defineAgent({ ...about, run }));
const guarded = await handlerOf(defineAgent({ ...about, run, auth }));
const official = await handlerOf(fromExecutor(executor, about));

/** The JSON of the answer, or of each of its events. */
async function answers(handler, request: Request) {
  const response = await handler.fetch(request);
  const text = await response.text();
  const [failure] = logged.splice(0);
  if (failure) throw failure;
  ok(response.status < 500, text);
  const isStream = response.headers.get("content-type") === "text/event-stream";
  const all = (isStream ? text.match(/(?<=^data: )[^\n]*/gm) : [text || "{}"]).map((each) => JSON.parse(each));
  if (!response.ok || all[0].error) throw new Refused(text);
  return all;
}

function post(handler, path: string, version = "1.0") {
  const headers = { "content-type": "application/json", "a2a-version": version };
  return (body: string) => answers(handler, new Request(URL_OF_AGENT + path, { method: "POST", headers, body }));
}

function requestOf(head: string): Request {
  const [first, ...lines] = head.split("\n");
  const [method, path] = first.split(/ (.*)/s);
  try {
    return new Request(`${URL_OF_AGENT}/${path}`, { method, headers: lines.map((line) => line.split(/: (.*)/s, 2)) });
  } catch {
    throw new Refused("It is not HTTP");
  }
}

const sentIn = (body: string) => JSON.parse(body.toWellFormed().replace(/^\ufeff/, ""));

function echoesParts([{ task }], body: string) {
  const { message, configuration } = decode(SendMessageRequest, sentIn(body));
  if (!configuration?.returnImmediately) deepStrictEqual(task.artifacts[0].parts, asJson(message.parts));
}

const call = (method: string, params: object) => ({ jsonrpc: "2.0", id: 1, method, params });
const authentication = { scheme: "Bearer", credentials: "c" };
const acpParts = [
  { content: "hello", name: "a", metadata: { kind: "citation", start_index: 0, url: "https://a.test" } },
  { content: "AAEC", content_encoding: "base64", content_type: "image/png", a2a_metadata: { k: 1 } },
  { content: '{"n":[1]}', content_type: "application/x+json" },
  { content_url: "https://files.test/a" },
];

export const targets: Targets = {
  "JSON-RPC calls": {
    inputs: bodies([
      call("SendMessage", send),
      call("SendStreamingMessage", {
        message: { message_id: "m", role: 1, parts: [{ text: "a" }] },
        configuration: { taskPushNotificationConfig: { ...webhook, authentication } },
      }),
      call("ListTasks", {
        contextId: ID,
        pageSize: "5",
        pageToken: `1_${ID}`,
        statusTimestampAfter: "2030-01-31T09:00:00Z",
      }),
    ]),
    read: post(open, "/"),
    holds(all, body) {
      const { id, method } = sentIn(body);
      for (const answer of all) {
        deepStrictEqual(answer.id, asJson(id));
        if (method.startsWith("Send")) deepStrictEqual(decode(StreamResponse, answer.result), answer.result);
      }
    },
  },
  "JSON-RPC calls of 0.3": {
    inputs: bodies([
      call("message/send", { message: message03, configuration: { blocking: true, historyLength: 1 } }),
      call("message/stream", {
        message: message03,
        configuration: {
          pushNotificationConfig: { ...webhook, authentication: { schemes: ["Bearer"], credentials: "c" } },
        },
      }),
    ]),
    read: post(open, "/", ""),
    holds: (all) => ok(all.every(({ result }) => /^(task|(status|artifact)-update)$/.test(result.kind))),
  },
  "REST sends": {
    inputs: bodies([send]),
    read: post(open, "/message:send"),
    holds: echoesParts,
  },
  "REST sends of 0.3": {
    inputs: bodies([{ message: protoMessage03, configuration: { blocking: true, history_length: 1 } }]),
    read: post(open, "/v1/message:send", ""),
    holds: ([{ task }]) => ok(task.id),
  },
  "sends to an official executor": {
    inputs: bodies([send]),
    read: post(official, "/message:send"),
    cases: [withValue(send, "data", "null")],
    holds: echoesParts,
  },
  "ACP runs": {
    inputs: bodies(
      ["sync", "stream"].map((mode) => ({
        agent_name: "echo",
        mode,
        session: { id: ID, history: ["https://a.test"] },
        input: [{ role: "agent/other", parts: acpParts }, { parts: [{ content: "go" }] }],
      })),
    ),
    read: post(open, "/acp/runs"),
    holds: (all) => all.map((each) => (each.type ? acp.Event : acp.Run).parse(each)),
    cases: [`{"agent_name":"echo","input":[{"parts":[{"content_url":${LONG_HOST}}]}]}`],
  },
  "paths, queries and headers": {
    inputs: texts(
      [
        `GET tasks?pageSize=5&status=3&includeArtifacts=true&pageToken=1_${ID}&statusTimestampAfter=2030-01-31T09:00:00Z&A2A-Version=1.0\nauthorization: Bearer secret`,
        "GET tasks\na2a-version: 1.0\na2a-extensions: urn:a, urn:b\nauthorization: Basic YTpzZWNyZXQ=\ntraceparent: 00-1-2-01",
        'GET acp/agents?limit=1&offset=0\ncookie: a=b; key="secret"\nhost: agent.test:443\norigin: https://page.test',
        "GET acp/agents/echo\nauthorization: Bearer secret",
        "GET .well-known/agent-card.json\nif-none-match: x\nhost: [::1]:80",
        "OPTIONS message:send\norigin: https://page.test\naccess-control-request-headers: a2a-version",
      ],
      {
        tokens: [
          `/${ID}`,
          "/pushNotificationConfigs",
          ":cancel",
          ":subscribe",
          "v1/",
          "acp/runs/",
          "acp/sessions/",
          "t/",
          "POST ",
          "DELETE ",
        ],
        longest: 16_000,
      },
    ),
    read: (head) => answers(guarded, requestOf(head)),
    holds: ([{ tasks }], head) => ok(!tasks || /secret|basic/i.test(head), "Tasks were listed without the secret"),
  },
};
