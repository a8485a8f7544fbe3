import type { BreakerPolicy } from "../../client/calls/breaker.ts";
import type { Duration } from "../../protocol/duration.ts";
import type { RegisteredAgent } from "../agents.ts";

/** How a hub carries calls. */
export interface GatewayOptions {
  /** How long an agent may take over a call that waits for no work. `"30s"` by default. */
  timeout?: Duration;
  /** How long it may take over a blocking send, or the first event of a streamed one. `"10m"` by default. */
  sendTimeout?: Duration;
  /** How long an agent may be gone from the hub before its unfinished tasks fail. `"1h"` by default. */
  abandonAfter?: Duration;
  /** When an agent that keeps failing is left alone. With `false`, never. */
  breaker?: BreakerPolicy | false;
  /** Private hosts that callers' webhooks may be posted to. `allowHosts` is for agents, and opens none to callers. */
  webhookHosts?: readonly string[];
  /**
   * Your word that an agent runs no other skill than the `skillId` in a message's metadata. Only such an agent can be
   * used by a caller whom `allow` denies some of its skills. Decide by `url`: a publisher chooses its slug and its card.
   */
  keepsToSkill?(agent: RegisteredAgent): boolean;
  /** Whether an agent is told who sent each message, which it reads with `forwardedCaller`. Decide by `url` here too. */
  namesCaller?(agent: RegisteredAgent): boolean;
}
