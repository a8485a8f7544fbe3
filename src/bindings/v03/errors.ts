/** Where 0.3's errors differ. Their JSON-RPC codes are those of 1.0. */
import { A2AError, detailsOf, ERRORS, type ErrorCode, type GRPC_STATUS } from "../../protocol/errors.ts";
import type { Dialect } from "./dialects.ts";

export const HTTP_STATUS_03: Partial<Record<ErrorCode, number>> = { TASK_NOT_CANCELABLE: 409 };

export const GRPC_STATUS_03: Partial<Record<ErrorCode, keyof typeof GRPC_STATUS>> = {
  UNSUPPORTED_OPERATION: "UNIMPLEMENTED",
  PUSH_NOTIFICATION_NOT_SUPPORTED: "UNIMPLEMENTED",
};

/** JSON-RPC's `error`, and the whole body over REST. The SDKs expect `data` to be an object. */
export function errorObject03(error: A2AError): object {
  return { code: ERRORS[error.code].jsonRpc, message: error.message, data: { details: detailsOf(error) } };
}

type Wording = readonly (readonly [current: string | RegExp, old: string])[];

const SHARED: Wording = [
  [/authentication\.scheme\b/, "authentication.schemes"],
  ["returnImmediately", "blocking"],
];
const JSON_WORDING: Wording = [
  ...SHARED,
  ["ROLE_USER, ROLE_AGENT", "user, agent"],
  ["text, raw, url, data", "text, file.bytes, file.uri, data, and the kind to match"],
  ["].raw", "].file.bytes"],
  ["].url", "].file.uri"],
  ["].filename", "].file.name"],
  ["].mediaType", "].file.mimeType"],
  ["taskPushNotificationConfig", "pushNotificationConfig"],
];
const PROTO_WORDING: Wording = [
  ...SHARED,
  ["message.parts", "message.content"],
  ["text, raw, url, data", "text, file, data"],
  ["taskPushNotificationConfig", "pushNotification"],
];

/** Validation sees the translated request. Its caller is told of the field as that caller spelled it. */
export function withOldFieldNames(error: unknown, { binding }: Dialect): unknown {
  if (!(error instanceof A2AError) || error.field === undefined) return error;
  const wording = binding === "JSONRPC" ? JSON_WORDING : PROTO_WORDING;
  const reword = (text: string): string => wording.reduce((now, [current, old]) => now.replace(current, old), text);
  return new A2AError(error.code, reword(error.message), { ...error, field: reword(error.field) });
}
