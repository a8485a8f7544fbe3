/** Errors as gRPC statuses (spec §10.6), in both directions. */

import { StringDecoder } from "node:string_decoder";
import { Metadata, type StatusObject, status } from "@grpc/grpc-js";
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
import { isBadCertificate } from "../http/client.ts";
import { ConnectionError, type OutboundCall } from "../transport.ts";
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

/** The decoder holds back a character that the limit cuts. */
function clipped(text: string): string {
  const utf8 = Buffer.from(text.slice(0, TEXT_BYTES + 1));
  return utf8.length > TEXT_BYTES ? `${new StringDecoder().write(utf8.subarray(0, TEXT_BYTES))}…` : utf8.toString();
}

/** The status that reports an error. `exceptions` are the errors that the caller's version gives another status. */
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
function detailsIn(metadata: Metadata): Record<string, unknown>[] {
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

/** grpc-js reports what went wrong on its own side as a status too. These are its words. */
const LOCAL = {
  unsent:
    /^(?:No connection established\. Last error: (?:Error: )?(.*?)\.? Resolution note:.*|Stream refused by server)$/s,
  broken: /^(Received RST_STREAM|Write (error|failed)|Bandwidth exhausted)/,
  http: /^Received HTTP status code (\d+)/,
  noReply: "No message received",
};

/** The error for a call that ended without an answer from the agent, if it did. */
function transportErrorOf({ code, details, metadata }: StatusObject, address: string): Error | undefined {
  const failed = (why: string, options?: { unsent: true; lasting: boolean }): Error =>
    new ConnectionError(`The connection to ${address} failed: ${why}`, options);
  if (code === status.UNIMPLEMENTED && details === LOCAL.noReply)
    return new A2AError("INVALID_AGENT_RESPONSE", "The agent ended the call without a reply");
  if (Object.keys(metadata.getMap()).length > 0) return undefined;
  const unsent = code === status.UNAVAILABLE && LOCAL.unsent.exec(details);
  if (unsent) {
    const [, why = details] = unsent;
    if (/wrong version number/.test(why))
      return failed("it does not speak TLS. If it serves plain HTTP, begin its address with http://", {
        unsent: true,
        lasting: true,
      });
    const hint = /^(Failed to connect|Connection closed)/.test(why)
      ? ". The server may want TLS, or a client certificate"
      : "";
    return failed(why + hint, { unsent: true, lasting: isBadCertificate(why) });
  }
  // With no metadata, these two also tell that a proxy, or a server that stops, has cut the call.
  const isCut = code === status.UNAVAILABLE || code === status.CANCELLED || LOCAL.broken.test(details);
  return isCut ? failed(details) : undefined;
}

/** The error for an answer that is not gRPC. It is a proxy's or a web server's, so a 404 does not speak of a task. */
export function httpErrorOf(http: number, address: string, probe?: OutboundCall["probe"]): Error {
  const grpc = http === 404 ? "UNIMPLEMENTED" : undefined;
  const message = `It answered with HTTP ${http}, and not in gRPC`;
  probe?.({ code: grpc, message, details: [] });
  if (http >= 502 && http <= 504) return new ConnectionError(`The connection to ${address} failed: ${message}`);
  return readError({ message, details: [], grpc, http });
}

/** The error for a call to `address` that ended with a status other than OK. */
export function errorOf(ended: StatusObject, address: string, probe?: OutboundCall["probe"]): Error {
  const { code, details: message, metadata } = ended;
  const [, http] = LOCAL.http.exec(message) ?? [];
  if (http) return httpErrorOf(Number(http), address, probe);
  const transportError = transportErrorOf(ended, address);
  if (transportError) return transportError;
  const grpc = status[code];
  const details = detailsIn(metadata);
  probe?.({ code: grpc ?? String(code), message, details });
  const { retryDelay } = decodeReply(RetryInfo, details.find((detail) => detail["@type"] === RETRY_INFO) ?? {});
  return readError({
    message,
    details,
    grpc,
    http: code === status.RESOURCE_EXHAUSTED && !OVERSIZE.test(message) ? ERRORS.RATE_LIMITED.http : undefined,
    retryAfter: retryDelay && Math.max((retryDelay.seconds ?? 0) + (retryDelay.nanos ?? 0) / 1e9, 0),
    challenge: headerOf(metadata, "www-authenticate"),
  });
}
