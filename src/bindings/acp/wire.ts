/** The objects of IBM's Agent Communication Protocol 0.2.0: shapes for what is read, and types for what is written. */
import { truncate } from "../../protocol/characters.ts";
import { A2AError, ERRORS, type ErrorCode, invalidField } from "../../protocol/errors.ts";
import {
  enumOf,
  explicit,
  type Infer,
  int32,
  type JsonObject,
  listOf,
  message,
  plain,
  required,
  string,
  struct,
} from "../../protocol/shape.ts";

// ACP has no binary form, so the numbers only order the fields.
export const AcpPart = message({
  name: plain(1, string),
  content_type: plain(2, string),
  content: explicit(3, string),
  content_encoding: plain(4, enumOf("", "plain", "base64")),
  content_url: explicit(5, string),
  metadata: plain(6, struct),
  /** Ours: the metadata that ACP has no place for. Its clients keep keys that they do not know. */
  a2a_metadata: plain(7, struct),
});
export type AcpPart = Infer<typeof AcpPart>;

/** The fields of citation and trajectory metadata. Clients refuse a whole run over one of the wrong type. */
export const PartMetadata = message({
  kind: required(1, enumOf("", "citation", "trajectory")),
  start_index: explicit(2, int32),
  end_index: explicit(3, int32),
  url: explicit(4, string),
  title: explicit(5, string),
  description: explicit(6, string),
  message: explicit(7, string),
  tool_name: explicit(8, string),
  tool_input: explicit(9, struct),
  tool_output: explicit(10, struct),
});

export const InputMessage = message({ role: plain(1, string), parts: required(2, listOf(AcpPart)) });
export type InputMessage = Infer<typeof InputMessage>;

const Mode = enumOf("", "sync", "async", "stream");
export type Mode = Infer<typeof Mode>;

export const RunRequest = message({
  agent_name: required(1, string),
  input: required(2, listOf(InputMessage)),
  mode: plain(3, Mode),
  session_id: explicit(4, string),
  session: plain(5, message({ id: required(1, string), history: plain(2, listOf(string)), state: plain(3, string) })),
});
export type RunRequest = Infer<typeof RunRequest>;

export const ResumeRequest = message({
  run_id: plain(1, string),
  await_resume: required(2, message({ type: plain(1, enumOf("", "message")), message: required(2, InputMessage) })),
  mode: plain(3, Mode),
});

export interface AcpMessage {
  role: string;
  parts: AcpPart[];
  /** A task does not keep these times. Left out, they would be filled in with the client's own clock. */
  created_at: null;
  completed_at: null;
}

export interface AcpError {
  code: "server_error" | "invalid_input" | "not_found";
  message: string;
  data: JsonObject;
}

export interface AcpRun {
  run_id: string;
  agent_name: string;
  session_id?: string;
  status: "created" | "in-progress" | "awaiting" | "cancelled" | "completed" | "failed";
  await_request?: { type: "message"; message: AcpMessage };
  output: AcpMessage[];
  error?: AcpError;
  created_at: string;
  finished_at?: string;
}

export type AcpEvent =
  | { type: `run.${AcpRun["status"]}`; run: AcpRun }
  | { type: "message.created" | "message.completed"; message: AcpMessage }
  | { type: "message.part"; part: AcpPart }
  | { type: "generic"; generic: { progress: AcpMessage } };

export const ROLE = /^(user|agent(\/[\w-]+)?)$/;
export const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** An id in lower case, as the Python client would send it. */
export function readUuid(field: string, text: string): string {
  const id = text.toLowerCase();
  if (UUID.test(id)) return id;
  throw invalidField(field, "must be a UUID");
}

export function notFound(what: string, name: string): A2AError {
  return new A2AError("TASK_NOT_FOUND", `${what} ${JSON.stringify(truncate(name, 100))} was not found`);
}

/** What A2A says of a task in the wrong state would send an ACP client looking for fields that it does not have. */
const RUN_REFUSALS: Partial<Record<ErrorCode, string>> = {
  UNSUPPORTED_OPERATION: "is not awaiting, so it cannot be resumed. If it has ended, start a new run in its session.",
  TASK_NOT_CANCELABLE: "has already ended",
};

/** ACP has three codes, so the exact reason goes in `data`. */
export function toAcpError({ code: reason, message: said, field, metadata }: A2AError): AcpError {
  const refusal = metadata?.taskId && RUN_REFUSALS[reason];
  const message = refusal ? `AcpRun ${metadata.taskId} ${refusal}` : said;
  const { http } = ERRORS[reason];
  if (http === 404) return { code: "not_found", message, data: {} };
  return { code: http < 500 ? "invalid_input" : "server_error", message, data: { reason, ...(field && { field }) } };
}
