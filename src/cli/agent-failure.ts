import { A2AError, type Client, ConnectionError, type ErrorCode } from "../client/index.ts";
import { ERRORS } from "../protocol/errors.ts";
import { Failure, messageOf } from "./failure.ts";

/** How far a call had come. */
interface Attempt {
  /** Set once the card was read. */
  readonly client: Client | undefined;
  readonly hasCredentials: boolean;
}

/** What the client threw, as the specification classifies it (§11.4). */
export function agentFailure(cause: unknown, { client, hasCredentials }: Attempt): Failure {
  if (cause instanceof Failure) return cause;
  const message = messageOf(cause);
  if (cause instanceof ConnectionError) {
    // Without a cause from the network, the host answered and had no card.
    return new Failure(client || cause.cause ? "UNREACHABLE" : "CARD_NOT_FOUND", message, { cause });
  }
  if (!(cause instanceof A2AError)) {
    return new Failure(cause instanceof TypeError && !client ? "USAGE" : "INTERNAL", message, { cause });
  }
  const { code } = cause;
  if (code === "UNAUTHENTICATED" && !hasCredentials) {
    const hint = "Give --bearer or --api-key, or set A2ACLI_BEARER or A2ACLI_API_KEY.";
    return new Failure("CREDENTIALS_MISSING", message, { hint, cause });
  }
  if (code === "UNAUTHENTICATED" || code === "PERMISSION_DENIED") {
    return new Failure("AUTH_FAILED", message.replace("(allowHosts)", "with --allow-host"), { cause });
  }
  if (!client && code === "INVALID_AGENT_RESPONSE") return new Failure("CARD_INVALID", message, { cause });
  const protocol = { name: nameOf(code), code: client ? codeOn(client, code) : null };
  return new Failure("INTERNAL", message, { protocol, hint: "Add --debug to see the agent's error in full.", cause });
}

/** `TASK_NOT_FOUND` is `TaskNotFoundError`. */
function nameOf(code: ErrorCode): string {
  const words = code.split("_").map((word) => (word === "JSON" ? word : word[0] + word.slice(1).toLowerCase()));
  return `${words.join("")}Error`;
}

function codeOn(client: Client, code: ErrorCode): string | number {
  const { jsonRpc, grpc, http } = ERRORS[code];
  const binding = client.interface.protocolBinding.toUpperCase();
  return binding === "JSONRPC" ? jsonRpc : binding === "GRPC" ? grpc : http;
}
