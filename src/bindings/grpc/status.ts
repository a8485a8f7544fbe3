/** Errors as gRPC statuses (spec §10.6), in both directions. */

import type { IncomingHttpHeaders } from "node:http2";
import { unescape as percentDecoded } from "node:querystring";
import { StringDecoder } from "node:string_decoder";
import { decodeReply } from "../../protocol/decode.ts";
import {
  A2AError,
  BAD_REQUEST,
  detailsOf,
  ERROR_INFO,
  ERRORS,
  type ErrorCode,
  GRPC_STATUS,
} from "../../protocol/errors.ts";
import { readError } from "../../protocol/read-error.ts";
import { bytes, int32, listOf, type MessageShape, mapOf, message, plain, string } from "../../protocol/shape.ts";
import { ConnectionError, type OutboundCall } from "../transport.ts";
import { fromProtobuf } from "./from-protobuf.ts";
import { headerOf } from "./service.ts";
import { toProtobuf } from "./to-protobuf.ts";

const NAMES = new Map<unknown, string>(Object.entries({ ...GRPC_STATUS, CANCELLED: 1 }).map(([k, n]) => [`${n}`, k]));
const STATUS_KEY = "grpc-status-details-bin";
const RETRY_INFO = "type.googleapis.com/google.rpc.RetryInfo";
/** Many clients drop a response with more than 8 kB of trailers, and an error's message is in them three times. */
const TEXT_BYTES = 1024;
/** One status stands for both a quota and a size limit. gRPC libraries word the second so. */
const OVERSIZE = /larger than|exceeds maximum size/;

const RpcStatus = message({
  code: plain(1, int32),
  message: plain(2, string),
  details: plain(3, listOf(message({ typeUrl: plain(1, string), value: plain(2, bytes) }))),
});
const RetryInfo = message({ retryDelay: plain(1, message({ seconds: plain(1, int32), nanos: plain(2, int32) })) });
const DETAILS = new Map<unknown, MessageShape>([
  [ERROR_INFO, message({ reason: plain(1, string), domain: plain(2, string), metadata: plain(3, mapOf(string)) })],
  [
    BAD_REQUEST,
    message({ fieldViolations: plain(1, listOf(message({ field: plain(1, string), description: plain(2, string) }))) }),
  ],
  [RETRY_INFO, RetryInfo],
]);

/** The decoder holds back a character that the limit cuts. */
function clipped(text: string): string {
  const utf8 = Buffer.from(text.slice(0, TEXT_BYTES + 1));
  return utf8.length > TEXT_BYTES ? `${new StringDecoder().write(utf8.subarray(0, TEXT_BYTES))}…` : utf8.toString();
}

/** The trailers that report an error. `exceptions` are the errors that the caller's version gives another status. */
export function statusOf(
  error: A2AError,
  exceptions?: Partial<Record<ErrorCode, keyof typeof GRPC_STATUS>>,
): IncomingHttpHeaders {
  const code = GRPC_STATUS[exceptions?.[error.code] ?? ERRORS[error.code].grpc];
  const brief = new A2AError(error.code, clipped(error.message), {
    field: error.field && clipped(error.field),
    metadata: error.metadata && Object.fromEntries(Object.entries(error.metadata).map(([k, v]) => [k, clipped(v)])),
  });
  const given = detailsOf(brief);
  if (error.retryAfter !== undefined) {
    given.push({ "@type": RETRY_INFO, retryDelay: { seconds: Math.ceil(error.retryAfter) } });
  }
  const details = given.flatMap((detail) => {
    const shape = DETAILS.get(detail["@type"]);
    return shape ? { typeUrl: detail["@type"], value: toProtobuf(shape, detail).toString("base64") } : [];
  });
  return {
    "grpc-status": String(code),
    "grpc-message": encodeURI(brief.message),
    [STATUS_KEY]: toProtobuf(RpcStatus, { code, message: brief.message, details }).toString("base64"),
    // Metadata holds printable ASCII only.
    "www-authenticate": error.challenge?.replace(/[^ -~]/g, "?"),
  };
}

/** Details only refine an error, so ones that cannot be read count as absent. */
function detailsIn(trailers: IncomingHttpHeaders): Record<string, unknown>[] {
  const packed = Buffer.from(headerOf(trailers, STATUS_KEY) ?? "", "base64");
  try {
    const { details = [] } = decodeReply(RpcStatus, fromProtobuf(RpcStatus, packed, 0));
    return details.flatMap(({ typeUrl, value = "" }) => {
      const shape = DETAILS.get(typeUrl);
      return shape ? { "@type": typeUrl, ...fromProtobuf(shape, Buffer.from(value, "base64"), 0) } : [];
    });
  } catch {
    return [];
  }
}

/** The error for a call to `address` whose last headers were these, and did not say OK. */
export function errorOf(trailers: IncomingHttpHeaders, address: string, probe?: OutboundCall["probe"]): Error {
  const given = headerOf(trailers, "grpc-status");
  // Without a status it is a proxy that answered, and a 404 then does not speak of a task.
  const http = given ? undefined : Number(trailers[":status"]);
  const grpc = http === 404 ? "UNIMPLEMENTED" : NAMES.get(given);
  const message = http
    ? `It answered with HTTP ${http}, and not in gRPC`
    : percentDecoded(headerOf(trailers, "grpc-message") ?? "");
  const details = detailsIn(trailers);
  probe?.({ code: grpc ?? given, message, details });
  // So a proxy, or a server that stops, tells that it has cut a call.
  const isBare = Object.keys(trailers).every((key) => key === "grpc-status" || key === "grpc-message");
  if ((http && http >= 502 && http <= 504) || (isBare && (grpc === "UNAVAILABLE" || grpc === "CANCELLED")))
    return new ConnectionError(`The connection to ${address} failed: ${message}`);
  const { retryDelay } = decodeReply(RetryInfo, details.find((detail) => detail["@type"] === RETRY_INFO) ?? {});
  return readError({
    message,
    details,
    grpc,
    http: grpc === "RESOURCE_EXHAUSTED" && !OVERSIZE.test(message) ? ERRORS.RATE_LIMITED.http : http,
    retryAfter: retryDelay && Math.max((retryDelay.seconds ?? 0) + (retryDelay.nanos ?? 0) / 1e9, 0),
    challenge: headerOf(trailers, "www-authenticate"),
  });
}
