import { A2AError, ConnectionError } from "../client/node.ts";
import type { CallFailure } from "./api.ts";

export function failureOf(error: unknown): CallFailure {
  if (error instanceof A2AError) return { code: error.code, message: error.message, field: error.field };
  const message = error instanceof Error ? error.message : String(error);
  if (error instanceof ConnectionError) return { code: "CONNECTION", message };
  return { code: error instanceof TypeError || error instanceof SyntaxError ? "INVALID_PARAMS" : "INTERNAL", message };
}
