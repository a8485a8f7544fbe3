import { A2AError, type ErrorCode } from "../../protocol/errors.ts";
import type { OperationName } from "../../protocol/operations.ts";
import { isUuid } from "../../protocol/repeats.ts";
import type { Identity } from "../../security/authenticate.ts";
import type { Logger } from "../../system/logger.ts";
import { telemetry } from "../../telemetry/switch.ts";
import { RateLimiter } from "./rate-limiter.ts";

export const AUDIT_LEVELS = ["refusals", "all", "none"] as const;
export type AuditLevel = (typeof AUDIT_LEVELS)[number];

/** What is known of a call. Nothing else can reach the trail, so it holds no secret and no content. */
export interface Audited {
  readonly agent?: string;
  readonly address?: string;
  readonly identity?: Identity;
  readonly operation?: OperationName;
  readonly taskId?: string;
}

/** Someone else's task is "not found", so that is a refusal too. */
const REFUSALS: readonly string[] = [
  "UNAUTHENTICATED",
  "PERMISSION_DENIED",
  "RATE_LIMITED",
  "TASK_NOT_FOUND",
] satisfies ErrorCode[];
/** Unauthenticated callers must not be able to fill a disk. Their refusals past this are only counted. */
const ANONYMOUS_REFUSALS_A_MINUTE = 600;

/** Who did what, and who was turned away, as log entries with `audit: true`. */
export class Audit {
  readonly level: AuditLevel;
  readonly #logger: Logger;
  readonly #anonymousRefusals: RateLimiter;
  #skipped = 0;

  constructor(level: AuditLevel, logger: Logger, now: () => number) {
    this.level = level;
    this.#logger = logger;
    this.#anonymousRefusals = new RateLimiter(ANONYMOUS_REFUSALS_A_MINUTE, now);
  }

  served(call: Audited): void {
    if (this.level === "all") this.#logger.info(fieldsOf(call, "OK"), "A call was served");
  }

  /** Whether an operation that fails so would be logged. An overloaded server fails thousands a second. */
  records(error: unknown): boolean {
    return this.level === "all" || REFUSALS.includes(outcomeOf(error));
  }

  failed(call: Audited, error: unknown): void {
    if (!call.operation) telemetry?.refused(error);
    const outcome = outcomeOf(error);
    if (!REFUSALS.includes(outcome)) {
      if (this.level === "all") this.#logger.info(fieldsOf(call, outcome), "A call failed");
    } else if (this.level !== "none" && (call.identity || this.#hasRoom())) {
      this.#logger.warn({ ...fieldsOf(call, outcome), skipped: this.#skipped || undefined }, "A call was refused");
      this.#skipped = 0;
    }
  }

  #hasRoom(): boolean {
    const room = this.#anonymousRefusals.retryAfter("") === 0;
    if (room) this.#anonymousRefusals.consume("");
    else this.#skipped++;
    return room;
  }
}

function outcomeOf(error: unknown): ErrorCode {
  return error instanceof A2AError ? error.code : "INTERNAL";
}

function fieldsOf({ agent, address, identity, operation, taskId }: Audited, outcome: string): object {
  return {
    audit: true,
    outcome,
    agent,
    operation,
    // What a caller sends as an id could be any text.
    taskId: taskId !== undefined && isUuid(taskId) ? taskId : undefined,
    scheme: identity?.scheme.name,
    caller: identity?.secret ? undefined : identity?.caller.id,
    tenant: identity?.caller.tenant,
    address,
  };
}
