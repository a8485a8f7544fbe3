/** Errors as gRPC statuses (spec §10.6), in both directions. */
import { Metadata, type StatusObject, status } from "@grpc/grpc-js";
import { decodeReply } from "../../protocol/decode.ts";
import { readError } from "../../protocol/error-reading.ts";
import {
  A2AError,
  BAD_REQUEST,
  detailsOf,
  ERROR_INFO,
  ERRORS,
  type ErrorCode,
  GRPC_STATUS,
} from "../../protocol/errors.ts";
import { bytes, int32, listOf, type MessageShape, mapOf, message, plain, string } from "../../protocol/shape.ts";
import { isBadCertificate } from "../http-client.ts";
import { ConnectionError } from "../transport.ts";
import { fromProtobuf } from "./from-protobuf.ts";
import { headerOf } from "./service.ts";
import { toProtobuf } from "./to-protobuf.ts";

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

function clipped(text: string): string {
  const utf8 = Buffer.from(text.slice(0, TEXT_BYTES + 1));
  return utf8.length > TEXT_BYTES ? `${utf8.toString("utf8", 0, TEXT_BYTES)}…` : utf8.toString();
}

/** `exceptions` are the errors that the caller's version gives another status. */
export function statusOf(
  error: A2AError,
  exceptions?: Partial<Record<ErrorCode, keyof typeof GRPC_STATUS>>,
): StatusObject {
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
  const metadata = new Metadata();
  metadata.set(STATUS_KEY, toProtobuf(RpcStatus, { code, message: brief.message, details }));
  // Metadata holds printable ASCII only.
  if (error.challenge !== undefined) metadata.set("www-authenticate", error.challenge.replace(/[^ -~]/g, "?"));
  return { code, details: brief.message, metadata };
}

/** Details only refine an error, so ones that cannot be read count as absent. */
export function detailsIn(metadata: Metadata): Record<string, unknown>[] {
  const [packed] = metadata.get(STATUS_KEY);
  if (!Buffer.isBuffer(packed)) return [];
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

/** grpc-js reports a broken connection as a status of its own making, which comes with no trailers. */
function isBroken({ code, details, metadata }: StatusObject): boolean {
  if (Object.keys(metadata.getMap()).length > 0) return false;
  return code === status.UNAVAILABLE || code === status.CANCELLED || /RST_STREAM|^Write error/.test(details);
}

/** The error for a call to `address` that ended with a status other than OK. */
export function errorOf(ended: StatusObject, address: string): A2AError | ConnectionError {
  if (isBroken(ended)) {
    const unsent = /^(No connection established|Name resolution failed)/.test(ended.details);
    return new ConnectionError(`The gRPC connection to ${address} failed: ${ended.details}`, {
      unsent,
      lasting: isBadCertificate(ended.details),
    });
  }
  const details = detailsIn(ended.metadata);
  const { retryDelay } = decodeReply(RetryInfo, details.find((detail) => detail["@type"] === RETRY_INFO) ?? {});
  return readError({
    message: ended.details,
    details,
    grpc: status[ended.code],
    http:
      ended.code === status.RESOURCE_EXHAUSTED && !OVERSIZE.test(ended.details) ? ERRORS.RATE_LIMITED.http : undefined,
    retryAfter: retryDelay && Math.max((retryDelay.seconds ?? 0) + (retryDelay.nanos ?? 0) / 1e9, 0),
    challenge: headerOf(ended.metadata, "www-authenticate"),
  });
}
