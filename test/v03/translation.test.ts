import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { fromProtobuf } from "../../dist/bindings/grpc/from-protobuf.js";
import { toProtobuf } from "../../dist/bindings/grpc/to-protobuf.js";
import { jsonCard } from "../../dist/bindings/v03/card.js";
import { GRPC_03, JSON_RPC_03, operationsOf, REST_03 } from "../../dist/bindings/v03/dialects.js";
import { jsonPart, protoPart } from "../../dist/bindings/v03/parts.js";
import { decodeReply, isObject } from "../../dist/protocol/decode.js";
import { OPERATIONS } from "../../dist/protocol/operations.js";
import { Part } from "../../dist/protocol/schema.js";
import { AgentCard } from "../../dist/protocol/schema-card.js";
import { arbitrary } from "../support/arbitrary.ts";

const seeded = { seed: 2027, numRuns: 100 };
const asJson = (value) => JSON.parse(JSON.stringify(value));

/** `value` without what the dialect has no place for. The list is all that the translation may lose. */
function holdable(shape, value, binding) {
  if (shape.kind === "list") return value.map((item) => holdable(shape.item, item, binding));
  if (shape.kind !== "message") return value;
  const lost = ["tenant"];
  if (shape === Part && value.raw === undefined && value.url === undefined) lost.push("filename", "mediaType");
  // Empty metadata cannot be told from none once it has held the mark of wrapped data.
  if (shape === Part && "data" in value && !isObject(value.data) && Object.keys(value.metadata ?? {}).length === 0)
    lost.push("metadata");
  if (binding !== "JSONRPC") lost.push("referenceTaskIds");
  const kept = shape.fields.filter(({ name }) => name in value && !lost.includes(name));
  return Object.fromEntries(kept.map((field) => [field.name, holdable(field.shape, value[field.name], binding)]));
}

describe.each([JSON_RPC_03, REST_03, GRPC_03])("over $binding", ({ binding, operations }) => {
  function travelled(shape, old) {
    if (binding === "GRPC") return fromProtobuf(shape, toProtobuf(shape, old), 100);
    return binding === "JSONRPC" ? asJson(old) : decodeReply(shape, asJson(old));
  }

  function survives(name, side, values, comparable = (value) => value) {
    const shape = OPERATIONS[name][side];
    const form = operations[name];
    const mapping = side === "request" ? form.params : form.result;
    fc.assert(
      fc.property(values, (given) => {
        const value = decodeReply(shape, given);
        const back = decodeReply(shape, mapping.up(travelled(form[side], mapping.down(value))));
        expect(asJson(comparable(back))).toEqual(asJson(comparable(holdable(shape, value, binding))));
      }),
      seeded,
    );
  }

  it.each(["sendMessage", "sendStreamingMessage", "getTask"])("any answer to %s comes back as it was", (name) => {
    survives(name, "response", arbitrary(OPERATIONS[name].response));
  });

  it("any send comes back as it was", () => {
    // A send's webhook belongs to the send's own task, and protobuf cannot tell a length of 0 from none.
    const comparable = ({ configuration: { taskPushNotificationConfig, historyLength, ...rest } = {}, ...send }) => ({
      ...send,
      ...rest,
      webhook: { ...taskPushNotificationConfig, taskId: undefined },
      historyLength: binding === "JSONRPC" ? historyLength : historyLength || undefined,
    });
    survives("sendMessage", "request", arbitrary(OPERATIONS.sendMessage.request), comparable);
  });

  it.each(["request", "response"])("any webhook comes back as it was, in a %s", (side) => {
    const name = "createTaskPushNotificationConfig";
    survives(name, side, arbitrary(OPERATIONS[name][side]));
  });

  it("no JSON at all makes a mapping throw", () => {
    const keys = fc.constantFrom("message", "parts", "content", "file", "data", "status", "config", "name", "skills");
    const { junk } = fc.letrec((tie) => ({
      junk: fc.oneof(
        { maxDepth: 4 },
        fc.jsonValue({ maxDepth: 1 }),
        fc.array(tie("junk"), { maxLength: 2 }),
        fc.dictionary(keys, tie("junk"), { maxKeys: 3 }),
      ),
    }));
    const mappings = operationsOf({ binding, operations }).flatMap(([, { params, result }]) => [params, result]);
    fc.assert(
      fc.property(junk, (value) => {
        for (const { up, down } of mappings) expect(() => [up(value), down(value)]).not.toThrow();
      }),
      seeded,
    );
  });
});

it.each([[null], [7], ["text"], [[1, 2]], [false]])("the data %j is wrapped as the official SDKs wrap it", (data) => {
  const metadata = { data_part_compat: true };
  expect(jsonPart.down({ data })).toEqual({ kind: "data", data: { value: data }, metadata });
  expect(protoPart.down({ data })).toEqual({ data: { data: { value: data } }, metadata });
  for (const part of [jsonPart, protoPart]) expect(decodeReply(Part, part.up(part.down({ data })))).toEqual({ data });
});

it("any card in both forms reads as the card that it was, by its 1.0 fields", () => {
  fc.assert(
    fc.property(arbitrary(AgentCard), (given) => {
      const card = decodeReply(AgentCard, given);
      expect(decodeReply(AgentCard, asJson(jsonCard.down(card)))).toEqual(asJson(card));
    }),
    seeded,
  );
});
