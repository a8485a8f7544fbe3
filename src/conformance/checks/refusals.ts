/** Requests that an agent has to turn down. */
import type { ErrorCode } from "../../protocol/errors.ts";
import { accepts } from "../../protocol/media-types.ts";
import type { Message } from "../../protocol/schema.ts";
import { failUnless, skipUnless } from "../assertions.ts";
import { type ConformanceCheck, must, should } from "../check.ts";
import { codeOf, freshId, type Probe } from "../probe.ts";
import type { RequestOverrides } from "../raw-client.ts";

const INVALID: ErrorCode[] = ["INVALID_PARAMS", "INVALID_REQUEST"];
const ODD_TYPE = "chemical/x-holdfast-check";

function sending(codes: ErrorCode[], fields: Partial<Message>, overrides?: RequestOverrides): ConformanceCheck["run"] {
  return (probe) => {
    const request = { message: probe.message(fields), configuration: { returnImmediately: true } };
    return probe.refuses(codes, "sendMessage", request, overrides);
  };
}

function posting(code: ErrorCode, body: object | string): (probe: Probe) => Promise<void> {
  return (probe) => {
    skipUnless(probe.binding === "JSONRPC", "It is a rule of JSON-RPC");
    const text = typeof body === "string" ? body : JSON.stringify(body);
    return probe.refuses([code], "getTask", { id: freshId() }, { edit: (call) => ({ ...call, body: text }) });
  };
}

export const REFUSALS: ConformanceCheck[] = [
  must(
    "no-parts",
    "3.3.2",
    "A message without parts is refused",
    "Answer with invalid params before any work starts",
    sending(INVALID, { parts: [] }),
  ),
  must(
    "empty-part",
    "3.3.2",
    "A part without content is refused",
    "Require one of text, raw, url and data",
    sending([...INVALID, "CONTENT_TYPE_NOT_SUPPORTED"], { parts: [{}] }),
  ),
  should(
    "no-message-id",
    "5.7",
    "A message without an id is refused",
    "Answer with invalid params",
    sending(INVALID, { messageId: undefined }),
  ),
  should(
    "no-role",
    "5.7",
    "A message without a role is refused",
    "Answer with invalid params",
    sending(INVALID, { role: undefined }),
  ),
  must(
    "send-unknown",
    "3.4.2",
    "A message to an unknown task is refused",
    "Answer with TaskNotFoundError, and make no task",
    (probe) => sending(["TASK_NOT_FOUND"], { taskId: freshId() })(probe),
  ),
  must("cancel-unknown", "3.1.5", "An unknown task cannot be cancelled", "Answer with TaskNotFoundError", (probe) =>
    probe.refuses(["TASK_NOT_FOUND"], "cancelTask", { id: freshId() }),
  ),
  should(
    "media-type",
    "3.1.1",
    "A media type that the card does not list is refused",
    "Answer with ContentTypeNotSupportedError, or list */*",
    (probe) => {
      const { defaultInputModes, skills } = probe.options.card;
      const modes = [...defaultInputModes, ...skills.flatMap(({ inputModes = [] }) => inputModes)];
      skipUnless(!accepts(modes, ODD_TYPE), "The card accepts any media type");
      return sending(["CONTENT_TYPE_NOT_SUPPORTED"], { parts: [{ raw: "AA==", mediaType: ODD_TYPE }] })(probe);
    },
  ),
  must(
    "version-unknown",
    "3.6.2",
    "An unknown version is refused",
    "Read A2A-Version, and answer with VersionNotSupportedError",
    (probe) =>
      probe.refuses(["VERSION_NOT_SUPPORTED"], "getTask", { id: freshId() }, { headers: { "a2a-version": "99.0" } }),
  ),
  must("version-patch", "3.6", "A patch number plays no part", "Compare only major and minor", async (probe) => {
    const exchange = await probe.call("getTask", { id: freshId() }, { headers: { "a2a-version": "1.0.99" } });
    failUnless(codeOf(exchange) !== "VERSION_NOT_SUPPORTED", exchange, "The version was refused");
  }),
  must(
    "extension-required",
    "3.3.4",
    "A required extension is insisted on",
    "Answer with ExtensionSupportRequiredError",
    (probe) => {
      skipUnless(
        probe.options.card.capabilities.extensions?.some(({ required }) => required),
        "The card requires no extension",
      );
      return sending(["EXTENSION_SUPPORT_REQUIRED"], {}, { headers: { "a2a-extensions": "" } })(probe);
    },
  ),
  must(
    "extended-card",
    "3.3.4",
    "The extended card is served if declared, and only then",
    "Make capabilities.extendedAgentCard true to the facts",
    async (probe) => {
      if (!probe.options.card.capabilities.extendedAgentCard)
        return probe.refuses(["UNSUPPORTED_OPERATION"], "getExtendedAgentCard", {});
      const exchange = await probe.call("getExtendedAgentCard", {});
      skipUnless(codeOf(exchange) !== "UNAUTHENTICATED", "The extended card needs credentials");
      if (codeOf(exchange) !== "EXTENDED_AGENT_CARD_NOT_CONFIGURED") probe.read("getExtendedAgentCard", exchange);
    },
  ),
  should(
    "unknown-field",
    "5.7",
    "An unknown field is ignored",
    "Pass over fields that a later version may add",
    async (probe) => {
      skipUnless(probe.binding !== "GRPC", "Protobuf passes over unknown fields by itself");
      const exchange = await probe.call("cancelTask", { id: freshId(), fieldOfALaterVersion: true });
      failUnless(!INVALID.some((code) => code === codeOf(exchange)), exchange, "The request was refused as invalid");
    },
  ),
  must(
    "broken-json",
    "3.3.2",
    "A body that is not JSON is refused",
    "Answer with -32700 on JSON-RPC, and 400 on HTTP+JSON",
    (probe) => {
      skipUnless(probe.binding !== "GRPC", "gRPC carries no JSON");
      const codes: ErrorCode[] = probe.binding === "JSONRPC" ? ["JSON_PARSE"] : [...INVALID, "JSON_PARSE"];
      return probe.refuses(codes, "cancelTask", { id: freshId() }, { edit: (call) => ({ ...call, body: '{"id":' }) });
    },
  ),
  must(
    "not-a-request",
    "9.5",
    "JSON that is no request is refused",
    "Answer with -32600",
    posting("INVALID_REQUEST", { jsonrpc: "2.0", id: 1 }),
  ),
  must(
    "unknown-method",
    "9.5",
    "An unknown method is not found",
    "Answer with -32601",
    posting("METHOD_NOT_FOUND", { jsonrpc: "2.0", id: 1, method: "NoSuchMethod", params: {} }),
  ),
];
