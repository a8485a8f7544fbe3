/** The codecs and small grammars below the bindings. */
import { deepStrictEqual, ok } from "node:assert";
import { Metadata } from "@grpc/grpc-js";
import { A2AError } from "holdfast-a2a/client";
import { fromProtobuf } from "../../../dist/bindings/grpc/from-protobuf.js";
import { errorOf, statusOf } from "../../../dist/bindings/grpc/status.js";
import { toProtobuf } from "../../../dist/bindings/grpc/to-protobuf.js";
import { nestsTooDeep } from "../../../dist/bindings/http/json-body.js";
import { brokerOf, splitPath } from "../../../dist/bindings/nats/broker.js";
import { readFrame } from "../../../dist/bindings/nats/call-stream.js";
import { AddressPolicy } from "../../../dist/bindings/network/address-policy.js";
import { GRPC_03 } from "../../../dist/bindings/v03/dialects.js";
import { destinationsOf } from "../../../dist/client/discovery/addresses.js";
import { canonicalBase64 } from "../../../dist/protocol/base64.js";
import * as web from "../../../dist/protocol/base64-web.js";
import { decode, decodeReply } from "../../../dist/protocol/decode.js";
import { toMilliseconds } from "../../../dist/protocol/duration.js";
import { accepts, overlaps } from "../../../dist/protocol/media-types.js";
import { StreamResponse, TaskStatus } from "../../../dist/protocol/schema.js";
import { AgentCard } from "../../../dist/protocol/schema-card.js";
import { decodeRow, encode, toRows } from "../../../dist/tasks/rows.js";
import { bytesOf, documents, spelled, texts } from "../mutations.ts";
import { card, events, protoMessage03, task } from "../seeds.ts";
import { asJson, Refused, type Targets, withValue } from "../target.ts";

const carried = (shape, value) => fromProtobuf(shape, toProtobuf(shape, value), 100);
const protobuf = (shape, seeds: unknown[], up = (value) => value, current = shape) => ({
  inputs: texts(seeds.map((seed) => spelled(toProtobuf(shape, seed)))),
  read(input) {
    try {
      return decodeReply(current, up(fromProtobuf(shape, bytesOf(input), 100)));
    } catch (error) {
      throw error.constructor.name === "ProtobufError" ? new Refused(error.message) : error;
    }
  },
  refuses: /^A2AError/,
  holds: (value) => deepStrictEqual(decodeReply(current, carried(current, value)), value),
});

const STATUS_KEY = "grpc-status-details-bin";
const refusal = new A2AError("RATE_LIMITED", "Slow down", { field: "id", metadata: { k: "v" }, retryAfter: 3 });
const send03 = GRPC_03.operations.sendMessage;
const few = { longest: 5000 };

function depthOf(json: string): number {
  let depth = 0;
  for (let level = [JSON.parse(json)]; ; depth++) {
    const holders = level.filter((value) => typeof value === "object" && value);
    if (holders.length === 0) return depth;
    level = holders.flatMap(Object.values);
  }
}

export const targets: Targets = {
  "protobuf events": protobuf(StreamResponse, events),
  "protobuf cards": protobuf(AgentCard, [card]),
  "protobuf of 0.3": protobuf(send03.response, [{ message: protoMessage03 }], send03.result.up, StreamResponse),
  "a peer's JSON, relayed as protobuf": {
    inputs: documents(events),
    read: (json) => decodeReply(StreamResponse, JSON.parse(json)),
    refuses: /^A2AError/,
    holds: (event) => deepStrictEqual(Object.keys(carried(StreamResponse, event)), Object.keys(event)),
    cases: ['"soon"', '"0000-01-01T00:00:00Z"'].map((time) => withValue({ task }, "timestamp", time)),
  },
  "gRPC statuses": {
    inputs: texts([spelled(statusOf(refusal).metadata.get(STATUS_KEY)[0])]),
    read(input) {
      const metadata = new Metadata();
      metadata.set(STATUS_KEY, bytesOf(input));
      return errorOf({ code: 8, details: "Slow down", metadata }, "agent.test");
    },
    holds: (error) => deepStrictEqual(errorOf(statusOf(error), "agent.test").code, error.code),
  },
  "the nesting scan": {
    inputs: documents([{ 'a"': ["\\", '\\"[{', { "]": [[1]] }] }], { tokens: ['\\"', "\\\\"] }),
    read: (json) => nestsTooDeep(json.padEnd(5000), { nesting: 100 }),
    // Parsing drops the first of two members with one name.
    holds: (isRefused, json) => ok(isRefused ? json.split(/[[{]/).length > 100 : depthOf(json) <= 116),
  },
  "log rows": {
    inputs: documents([task]),
    read(json) {
      const { status, artifacts = [], history = [] } = decode(StreamResponse, { task: JSON.parse(json) }).task ?? task;
      return [
        ...history.map((message) => ({ turn: { message } })),
        ...artifacts.map((artifact) => ({ artifact })),
        { status },
      ];
    },
    refuses: /^A2AError/,
    holds(entries) {
      const { rows } = toRows(entries.map(encode), undefined, { instant: 0, timestamp: "" });
      // A database holds UTF-8, and PostgreSQL no NUL.
      for (const { data } of rows) ok(data.isWellFormed() && !data.includes("\0"));
      deepStrictEqual(
        rows.flatMap((row) => decodeRow({ ...row, position: 0 }).entries),
        asJson(entries),
      );
    },
  },
  base64: {
    inputs: texts(["AAEC/w==", "AAEC_w", "AAECAwQ="], { tokens: ["==", "AAAA"] }),
    read: (text) => canonicalBase64(text) ?? Promise.reject(new Refused()),
    holds(canonical, text) {
      ok(/^[\w+/-]*=*$/.test(text));
      ok(Buffer.from(text, "base64").equals(web.fromBase64(canonical)));
      deepStrictEqual(web.toBase64(web.fromBase64(canonical)), canonical);
    },
  },
  timestamps: {
    inputs: texts(["2030-02-28T09:00:00Z", "0001-01-01T00:00:00.123456789Z", "9999-12-31T23:59:59+00:00"], {
      tokens: [..."1239"],
      ...few,
    }),
    read: (timestamp) => decode(TaskStatus, { state: 1, timestamp }),
    refuses: /^A2AError/,
    holds(status, text) {
      deepStrictEqual(Date.parse(carried(TaskStatus, status).timestamp), Date.parse(text));
      deepStrictEqual(new Date(text.slice(0, 10)).toISOString().slice(0, 10), text.slice(0, 10));
    },
    cases: ["2030-02-31T09:00:00Z", "0000-01-01T00:00:00Z", "9999-12-31T23:59:59-01:00"],
  },
  durations: {
    inputs: texts(["10s", "1.5 days", "500ms"]),
    read: (text) => toMilliseconds(text, "lease"),
    refuses: /^TypeError: lease must be/,
    holds: (length) => ok(Number.isInteger(length) && length >= 0),
  },
  "media types": {
    inputs: texts(["application/x+json; charset=utf-8", "Text/*"]),
    read: (type) => accepts([type], type) && accepts(["*/*"], type) && overlaps([type], [type]),
    holds: (isAccepted) => ok(isAccepted),
  },
  "NATS frames": {
    inputs: texts(['{"at":0,"credit":9,"head":{"path":"/"},"end":true}\nbody']),
    read: (input) => readFrame(bytesOf(input)) ?? Promise.reject(new Refused()),
    holds({ at, credit, bytes }, input) {
      ok(Number.isSafeInteger(at) && Number.isSafeInteger(credit));
      ok(
        bytesOf(input)
          .subarray(bytesOf(input).indexOf(10) + 1)
          .equals(bytes),
      );
    },
  },
  "NATS addresses": {
    inputs: texts(["tls://ann:p%40ss@broker.test:4222/caf%C3%A9/tasks", "nats://token@[::1]/echo"], few),
    read(text) {
      const { url } = brokerOf(text);
      return { url, ...splitPath(url.pathname) };
    },
    refuses: /^TypeError: (A broker's address|That name)/,
    // A dot, a space or a wildcard would change the subject.
    holds: ({ url, name }) => ok(/^[\w%-]*$/.test(name) && !url.username && !url.password),
    cases: ["nats://broker.test/caf%C3", "nats://ann:%ff@broker.test"],
  },
  "agents' addresses": {
    inputs: texts(["agent.test/a", "http://localhost:4100", "https://[::1]/a?b", "nats://broker.test/a"], few),
    read: (text) => destinationsOf(text, {}),
    refuses: /^TypeError: .*agent's address/s,
    holds: ({ named }) => ok(/^(https?|nats|tls):$/.test(named.protocol) && !named.password),
  },
  "hosts to allow": {
    inputs: texts(["a.test:8080", "10.0.0.0/8", "::1", "fd00::/64", "http://a.test", "nats://a.test"], few),
    read: (entry) => new AddressPolicy(destinationsOf("a.test", { allowHosts: [entry] }).reachable),
    refuses: /^TypeError: .*(is not a host to allow|agent's address)/s,
    holds: (reach) => ok(!reach.allows("other.test", new URL("http://other.test"))),
  },
};
