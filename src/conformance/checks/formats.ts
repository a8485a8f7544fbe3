/** These send nothing. They judge the form of all that the other checks were answered. */
import { isEventStream } from "../../bindings/http/client.ts";
import { isObject } from "../../protocol/decode.ts";
import { ERROR_INFO, ERRORS } from "../../protocol/errors.ts";
import { CheckFailure, failUnless, skipUnless } from "../assertions.ts";
import { type ConformanceCheck, must, should } from "../check.ts";
import { codeOf, type Probe } from "../probe.ts";
import type { RawExchange } from "../raw-client.ts";
import type { Level } from "../report.ts";
import { violationsOf } from "../violations.ts";

function shapes(level: Level): ConformanceCheck["run"] {
  return ({ exchanges, invalidOnPurpose, binding }) => {
    const answered = exchanges.filter((exchange) => exchange.replies.length > 0 && !invalidOnPurpose.has(exchange));
    skipUnless(answered.length > 0, "The agent gave no reply");
    for (const exchange of answered) {
      for (const json of exchange.replies) {
        const found = violationsOf(exchange.name, json, { protobuf: binding === "GRPC" }).filter(
          (each) => each.level === level && each.section !== "7.1",
        );
        if (found[0])
          throw new CheckFailure(
            exchange,
            found.map(({ field, problem }) => `${field || "The reply"}: ${problem}`).join(". "),
            found[0],
          );
      }
    }
  };
}

/** A refusal of credentials may come from a gateway, in a form of its own. */
function failuresOf({ exchanges }: Probe): RawExchange[] {
  const failures = exchanges.filter((exchange) => {
    const code = codeOf(exchange);
    return code && !ERRORS[code].transport && (exchange.failure ?? code !== "INVALID_AGENT_RESPONSE");
  });
  skipUnless(failures.length > 0, "The agent gave no error");
  return failures;
}

function errorForm(probe: Probe): void {
  for (const exchange of failuresOf(probe)) {
    const { failure, http } = exchange;
    failUnless(failure, exchange, "It has no error object");
    failUnless(typeof failure.message === "string" && failure.message, exchange, "The error has no message");
    const details = (probe.binding === "JSONRPC" ? failure.data : failure.details) ?? [];
    const isTyped = Array.isArray(details) && details.every((each) => isObject(each) && each["@type"]);
    failUnless(isTyped, exchange, "The details are not an array of objects with an @type");
    const code = codeOf(exchange) ?? "INTERNAL";
    const forms = ERRORS[code];
    const isOfA2A = forms.jsonRpc > -32100;
    const due = { JSONRPC: forms.jsonRpc, GRPC: forms.grpc }[probe.binding] ?? forms.http;
    if (isOfA2A) failUnless(failure.code === due, exchange, `The code of ${code} is ${due}`);
    if (probe.binding === "HTTP+JSON" && !isEventStream(http?.contentType))
      failUnless(failure.code === http?.status, exchange, "error.code is not the HTTP status");
    const info = details.find((each) => each["@type"] === ERROR_INFO);
    if (isOfA2A && probe.binding !== "JSONRPC")
      failUnless(
        info?.reason === code && info.domain === "a2a-protocol.org",
        exchange,
        "It has no ErrorInfo with its reason and the domain a2a-protocol.org",
      );
  }
}

export const FORMATS: ConformanceCheck[] = [
  must("shapes", "4", "Replies and events have the shapes of A2A", "Write them as ProtoJSON does", shapes("MUST")),
  should(
    "tidy-shapes",
    "4",
    "Replies and events have no stray or missing field",
    "Write them as ProtoJSON does",
    shapes("SHOULD"),
  ),
  must(
    "error-form",
    "5.4",
    "Errors have the binding's form",
    "Use the codes of §5.4, in the form of §9.5, §10.6 or §11.6",
    errorForm,
  ),
  must(
    "envelope",
    "9.1",
    "Answers are JSON-RPC 2.0",
    'Send application/json with "jsonrpc": "2.0", an id, and a result or an error',
    (probe) => {
      skipUnless(probe.binding === "JSONRPC", "It is a rule of JSON-RPC");
      const answered = probe.exchanges.filter(({ http, end }) => http?.status === 200 && end === "closed");
      skipUnless(answered.length > 0, "The agent gave no answer");
      for (const exchange of answered) {
        const { contentType = "", frames = [] } = exchange.http ?? {};
        failUnless(
          /^(application\/json|text\/event-stream)\b/i.test(contentType),
          exchange,
          "It has another Content-Type",
        );
        for (const frame of frames) {
          const isAnswer =
            isObject(frame) && frame.jsonrpc === "2.0" && "id" in frame && "result" in frame !== "error" in frame;
          failUnless(isAnswer, exchange, "It is no JSON-RPC 2.0 response");
        }
      }
    },
  ),
];
