/** What a client reads from an agent or a registry, given to it by a `fetch` of our own. */
import { deepStrictEqual, ok } from "node:assert";
import { checkCard, questionOf, skillsOf, verifyCard } from "holdfast-a2a";
import { connect, readCatalog, searchAgents, textOf } from "holdfast-a2a/client";
import { cardFromV03, eventFromV03, eventToV03 } from "../../../dist/bindings/v03/index.js";
import { decode, decodeReply } from "../../../dist/protocol/decode.js";
import { StreamResponse } from "../../../dist/protocol/schema.js";
import { AgentCard } from "../../../dist/protocol/schema-card.js";
import { writeJson } from "../../../dist/protocol/write-json.js";
import { bodies, documents, texts, UNPRINTABLE } from "../mutations.ts";
import * as seeds from "../seeds.ts";
import { asJson, DEEP, LONG_HOST, type Targets, withValue } from "../target.ts";

const { card, card02, card03, URL_OF_AGENT: url } = seeds;
const refuses = /^(A2AError|ConnectionError|ForbiddenAddressError)/;
const answering = (body: string, init?: ResponseInit) => ({
  fetch: async () => new Response(body, init),
  retry: false,
  breaker: false,
  resumeFor: 0,
});

function clientOf(protocolBinding: string, protocolVersion: string, body: string, init?: ResponseInit) {
  const supportedInterfaces = [{ url, protocolBinding, protocolVersion }];
  return connect({ name: "peer", capabilities: { streaming: true }, supportedInterfaces }, answering(body, init));
}

/** An event is in its canonical form, and everything that users call on one takes it. */
function isSound(event) {
  deepStrictEqual(asJson(decodeReply(StreamResponse, event)), asJson(event));
  deepStrictEqual(writeJson(event), JSON.stringify(event));
  ok(typeof textOf(event) === "string");
  if (event.task) questionOf(event.task);
  JSON.stringify(eventToV03(event));
}

const result = (value: unknown) => ({ jsonrpc: "2.0", id: 1, result: value });
const replies = (binding: string, version: string, seed: unknown) => ({
  inputs: bodies([seed]),
  read: async (body) => (await clientOf(binding, version, body)).getTask({ id: "t" }),
  refuses,
  holds: (task) => isSound({ task }),
});

const streams = (version: string, events: unknown[]) => ({
  inputs: texts(
    ["\n", "\r\n"].map((end) =>
      [events[2], events[3]]
        .flatMap((each) => [": hi", "id: 1", `data: ${JSON.stringify(result(each))}`, "", ""])
        .join(end),
    ),
    { tokens: ["\n\n", "data:\n", "\ndata: ", "\nevent: error\n", "\nevent: ping\n", "\nretry: 1\n"] },
  ),
  async read(body) {
    const client = await clientOf("JSONRPC", version, body, { headers: { "content-type": "text/event-stream" } });
    const all = [];
    for await (const event of client.sendStreamingMessage(seeds.send)) all.push(event);
    return all;
  },
  refuses,
  holds: (all) => all.map(isSound),
});

const details = [
  { "@type": "type.googleapis.com/google.rpc.ErrorInfo", reason: "TASK_NOT_FOUND", metadata: { taskId: "t" } },
  { "@type": "type.googleapis.com/google.rpc.BadRequest", fieldViolations: [{ field: "id" }] },
];
const entry = {
  identifier: "urn:air:agent.test:a",
  displayName: "A",
  type: "application/a2a-agent-card+json",
  url,
  tags: ["a"],
  score: 50,
};

export const targets: Targets = {
  "JSON-RPC replies": replies("JSONRPC", "1.0", result(seeds.task)),
  "REST replies": replies("HTTP+JSON", "1.0", seeds.task),
  "JSON-RPC replies of 0.3": replies("JSONRPC", "0.3", result(seeds.task03)),
  "REST replies of 0.3": replies("HTTP+JSON", "0.3", seeds.protoTask03),
  "event streams": streams("1.0", seeds.events),
  "event streams of 0.3": streams("0.3", seeds.events03),
  "error replies": {
    inputs: bodies([
      { error: { code: 404, status: "NOT_FOUND", message: "No", details } },
      { jsonrpc: "2.0", id: 1, error: { code: -32001, message: "No", data: details } },
      { code: -32001, message: "No", data: { details } },
    ]),
    read: (body) =>
      Promise.all(
        [
          ["JSONRPC", "1.0"],
          ["HTTP+JSON", "1.0"],
          ["HTTP+JSON", "0.3"],
        ].map(async ([binding, version]) =>
          (await clientOf(binding, version, body, { status: 400 })).getTask({ id: "t" }).catch((error) => error),
        ),
      ),
    holds(errors) {
      for (const error of errors) {
        if (error.name !== "A2AError") throw error;
        ok([error.field ?? "", ...Object.values(error.metadata ?? {})].every((each) => typeof each === "string"));
      }
    },
  },
  "ids in a REST path": {
    inputs: texts(["task-1", "a/b:cancel"], { longest: 5000 }),
    async read(id) {
      let asked: URL;
      const fetch = async (to) => {
        asked = new URL(to);
        return Response.json(seeds.task);
      };
      const supportedInterfaces = [{ url, protocolBinding: "HTTP+JSON", protocolVersion: "1.0" }];
      await (await connect({ name: "peer", supportedInterfaces }, { fetch })).getTask({ id });
      return asked;
    },
    refuses,
    holds: ({ pathname }, id) => deepStrictEqual(pathname.split("/").map(decodeURIComponent), ["", "tasks", id]),
    cases: ["\ud800"],
  },
  "cards of every version": {
    inputs: bodies([card, card03, card02]),
    read: (body) => connect(url, answering(body)),
    refuses,
    holds(client) {
      deepStrictEqual(asJson(decodeReply(AgentCard, client.card)), asJson(client.card));
      skillsOf(client.card);
    },
    cases: [withValue(card03, "protocolVersion", UNPRINTABLE), withValue(card02, "url", LONG_HOST)],
  },
  "card checks": {
    inputs: documents([card, card03]),
    read: (json) => checkCard(JSON.parse(json)),
    holds(problems, json) {
      // The limits on free JSON are ours, and not the specification's.
      if (problems.some(({ severity }) => severity === "error") || /1e999|([[{]("\w*":)?){90}/.test(json)) return;
      decode(AgentCard, JSON.parse(json));
    },
    cases: [withValue(card, "tokenUrl", LONG_HOST)],
  },
  "card signatures": {
    inputs: documents([card]),
    read: (json) => verifyCard(JSON.parse(json), { keys: [{ kty: "EC", kid: "k" }] }),
    holds: ({ status }) => ok(status !== "verified"),
  },
  "objects of 0.3": {
    inputs: documents([...seeds.events03, card03]),
    read: (json) => (json.includes('"skills"') ? cardFromV03 : eventFromV03)(JSON.parse(json)),
    refuses: /^(A2AError|TypeError: JSON cannot hold)/,
    holds: (output) => "skills" in output || isSound(output),
    cases: [withValue(seeds.task03, "id", DEEP)],
  },
  "catalogs and search results": {
    inputs: bodies([
      { entries: [entry, { ...entry, url: undefined, data: card02 }], results: [entry], pageToken: "1" },
    ]),
    read(body) {
      const { fetch } = answering(body);
      return Promise.all([readCatalog(url, { fetch }), searchAgents(url, "a", { fetch })]);
    },
    refuses,
    holds([entries, { results }]) {
      ok([...entries, ...results].every(({ displayName }) => typeof displayName === "string"));
      ok(results.every(({ score }) => Number.isFinite(score)));
    },
    cases: ["1e999", UNPRINTABLE].map((score) => withValue({ entries: [], results: [entry] }, "score", score)),
  },
};
