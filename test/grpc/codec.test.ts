import * as official from "@a2a-js/sdk";
import { A2AService } from "@a2a-js/sdk/server/grpc";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { fromProtobuf, ProtobufError } from "../../dist/bindings/grpc/from-protobuf.js";
import { pathOf } from "../../dist/bindings/grpc/service.js";
import { toProtobuf } from "../../dist/bindings/grpc/to-protobuf.js";
import { decode, decodeReply } from "../../dist/protocol/decode.js";
import { OPERATION_NAMES, OPERATIONS } from "../../dist/protocol/operations.js";
import { Message, Part, TaskStatus } from "../../dist/protocol/schema.js";
import { GetTaskRequest, SendMessageRequest } from "../../dist/protocol/schema-requests.js";
import { arbitrary } from "../support/arbitrary.ts";
import { OFFICIAL_TYPES } from "../support/official-client.ts";

const seeded = { seed: 2027, numRuns: 200 };
const read = (shape, bytes, nesting = 100) => fromProtobuf(shape, Buffer.from(bytes), nesting);
const roundTrip = (shape, message) => read(shape, toProtobuf(shape, message));
const nested = (depth, leaf) => (depth === 0 ? leaf : nested(depth - 1, depth % 2 ? { k: leaf } : [leaf]));

describe.each(OPERATION_NAMES)("the codec of %s", (name) => {
  const generated = A2AService[name];

  it("has the official path", () => {
    expect([pathOf(name), OPERATIONS[name].streams ?? false]).toEqual([generated.path, generated.responseStream]);
  });

  it.each(["request", "response"])("agrees with the official one on any %s", (side) => {
    const shape = OPERATIONS[name][side];
    const type = OFFICIAL_TYPES[name][side];
    fc.assert(
      fc.property(arbitrary(shape), (message) => {
        const theirs = type.fromJSON(message);
        const expected = type.toJSON(theirs);
        // The official JSON leaves out exactly the fields without presence, so this checks presence too.
        expect(read(shape, generated[`${side}Serialize`](theirs))).toEqual(expected);
        expect(type.toJSON(generated[`${side}Deserialize`](toProtobuf(shape, message)))).toEqual(expected);
        expect(decodeReply(shape, roundTrip(shape, message))).toEqual(decodeReply(shape, message));
      }),
      seeded,
    );
  });
});

describe("the codec", () => {
  it("keeps null, alone and within free JSON", () => {
    const part = { data: null, metadata: { k: null, list: [null, {}, []] } };
    expect(roundTrip(Part, part)).toEqual(part);
  });

  it("keeps a __proto__ key as data", () => {
    const source = '{"data":{"__proto__":{"admin":true},"constructor":1}}';
    const part = roundTrip(Part, JSON.parse(source));
    expect(JSON.stringify(part)).toBe(source);
    expect(part.data.admin).toBeUndefined();
  });

  it("writes free JSON as JSON.stringify would", () => {
    const part = { data: { at: new Date(0), gone: undefined, run() {}, list: [undefined, Number.NaN] } };
    expect(roundTrip(Part, part)).toEqual(JSON.parse(JSON.stringify(part)));
  });

  it("replaces a lone surrogate, and keeps a byte-order mark", () => {
    const part = { text: "\ufeffa\ud800", metadata: { "\udc00": "\ud800b" } };
    expect(roundTrip(Part, part)).toEqual({ text: "\ufeffa\ufffd", metadata: { "\ufffd": "\ufffdb" } });
  });

  it("refuses text that is not UTF-8", () => {
    expect(() => read(Part, [0x0a, 2, 0xc3, 0x28])).toThrow("is not valid UTF-8");
  });

  it.each([
    ["2030-01-31T09:00:00Z", "2030-01-31T09:00:00.000Z"],
    ["2030-01-31T09:00:00.5+02:00", "2030-01-31T07:00:00.500Z"],
    ["2030-01-31T09:00:00.000001Z", "2030-01-31T09:00:00.000001Z"],
    ["1969-12-31T23:59:59.999999999Z", "1969-12-31T23:59:59.999999999Z"],
    ["0001-01-01T00:00:00Z", "0001-01-01T00:00:00.000Z"],
  ])("carries the time %s as %s", (given, carried) => {
    expect(roundTrip(TaskStatus, { timestamp: given })).toEqual({ timestamp: carried });
  });

  it("refuses a time past the year 9999", () => {
    expect(() => read(TaskStatus, [0x1a, 9, 8, ...Array(7).fill(0xff), 0x7f])).toThrow("is not a time");
  });

  it("passes over unknown fields of every wire type", () => {
    const unknown = [0x78, 0x81, 1, 0x79, ...Array(8).fill(7), 0x7a, 1, 9, 0x7b, 8, 1, 0x7c, 0x7d, 1, 2, 3, 4];
    expect(read(GetTaskRequest, [...unknown, ...toProtobuf(GetTaskRequest, { id: "t" })])).toEqual({ id: "t" });
  });

  it("leaves an unknown enum number for validation to name", () => {
    expect(() => decode(Message, read(Message, [0x20, 9]))).toThrow("role must be one of");
  });

  it("merges a message that comes twice, and keeps the last member of a oneof", () => {
    const joined = (shape, ...messages) => read(shape, Buffer.concat(messages.map((each) => toProtobuf(shape, each))));
    expect(joined(Part, { text: "a" }, { url: "b" })).toEqual({ url: "b" });
    expect(
      joined(
        SendMessageRequest,
        { message: { messageId: "m", extensions: ["a"] } },
        { message: { extensions: ["b"] } },
      ),
    ).toEqual({ message: { messageId: "m", extensions: ["a", "b"] } });
  });

  it("refuses a message cut at any byte", () => {
    const message = { messageId: "m", parts: [{ data: { a: [1, "two", true] } }, { raw: "AAEC" }] };
    const bytes = toProtobuf(SendMessageRequest, { message });
    for (let end = 1; end < bytes.length; end++) {
      expect(() => read(SendMessageRequest, bytes.subarray(0, end))).toThrow(ProtobufError);
    }
  });

  it("refuses a field that runs past the message around it", () => {
    expect(() => read(SendMessageRequest, [0x12, 2, 0x0a, 3, 0x0a, 1, 0x41])).toThrow(ProtobufError);
  });

  it("throws nothing but its own error for damaged bytes", () => {
    const damaged = fc.tuple(arbitrary(SendMessageRequest), fc.nat(), fc.nat(255));
    fc.assert(
      fc.property(damaged, ([message, at, byte]) => {
        const bytes = toProtobuf(SendMessageRequest, message);
        bytes[at % bytes.length] = byte;
        try {
          read(SendMessageRequest, bytes);
        } catch (error) {
          expect(error).toBeInstanceOf(ProtobufError);
        }
      }),
      { ...seeded, numRuns: 500 },
    );
  });

  it("has the nesting limit of the JSON bindings, and names the field", () => {
    const deepest = { parts: [{ text: "" }, { data: nested(100, "x".repeat(20_000)) }] };
    expect(roundTrip(Message, deepest)).toEqual(deepest);
    expect(() => decode(Part, deepest.parts[1])).not.toThrow();
    expect(() => roundTrip(Message, { parts: [{ text: "" }, { data: nested(101, 1) }] })).toThrow(
      expect.objectContaining({ field: "parts[1].data", message: "must not nest deeper than 100 levels" }),
    );
  });

  it("refuses endlessly nested unknown groups", () => {
    expect(() => read(Part, Buffer.alloc(1_000_000, 0x7b))).toThrow(ProtobufError);
  });

  it("writes the official bytes on either side of each size of length", () => {
    for (const size of [127, 16_383, 2_097_151].flatMap((edge) => [-12, -8, -4, -2, 0, 1].map((by) => edge + by))) {
      const request = { message: { parts: [{ text: "x".repeat(size) }, { data: ["y".repeat(200)] }] } };
      const theirs = A2AService.sendMessage.requestSerialize(official.SendMessageRequest.fromJSON(request));
      expect(toProtobuf(SendMessageRequest, request).equals(theirs)).toBe(true);
    }
  });

  it("writes the official bytes for long texts and files, wherever they stand", () => {
    const text = "é🙂x".repeat(700);
    const files = [3000, 3001, 3002].map((size) => ({
      raw: Buffer.alloc(size, size).toString("base64"),
      filename: text,
    }));
    const request = { message: { parts: [{ text }, ...files, { data: { [text]: [text, 1] } }], taskId: "t" } };
    const theirs = A2AService.sendMessage.requestSerialize(official.SendMessageRequest.fromJSON(request));
    expect(toProtobuf(SendMessageRequest, request).equals(theirs)).toBe(true);
    expect(roundTrip(Part, { text: `${text}\ud800` })).toEqual({ text: `${text}\ufffd` });
  });

  it("leaves no gap where a long file is not base64", () => {
    expect(() => toProtobuf(Part, { raw: "AAAA\n".repeat(1000) })).toThrow("not in base64");
  });

  it("writes a message while it is writing another", () => {
    const data = { toJSON: () => toProtobuf(Part, { text: "inner" }).length };
    expect(roundTrip(Message, { messageId: "outer", parts: [{ data }] })).toEqual({
      messageId: "outer",
      parts: [{ data: 7 }],
    });
  });
});
