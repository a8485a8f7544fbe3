/**
 * Makes a repeat harmless, on any replica. A message's receipt holds its outcome. Where the agent acts before that is
 * known, as in `reply` or behind a gateway, a claim is committed first, and only whoever holds it may go on.
 */

import { backoffDelay } from "../protocol/backoff.ts";
import { A2AError } from "../protocol/errors.ts";
import { delay } from "../system/clock.ts";
import type { TaskContext } from "./context.ts";
import { type IdempotencyKey, receiptOf } from "./receipts.ts";
import { fileReceipt } from "./transitions.ts";

/** The outcome of a message that left, and whose answer never came. */
const LOST = "lost";

export interface Claim {
  /** The agent did nothing, so the message may be sent again. */
  release(): Promise<void>;
  /** The agent may have acted, so it must not be. */
  lose(): Promise<void>;
}

interface ClaimTerms {
  /** Whether something else keeps the agent from acting twice. */
  readonly isHarmless: boolean;
  /** How long a claim's holder may take. */
  readonly lasts: number;
  /** How long to wait for another holder's outcome. */
  readonly patience: number;
}

/** Gives the outcome of an earlier sending, or leave to send. */
export async function claim(
  { store, log, clock }: TaskContext,
  identity: IdempotencyKey,
  { isHarmless, lasts, patience }: ClaimTerms,
): Promise<string | Claim> {
  const file = (key: string, value: string): Promise<unknown> =>
    log.commit(fileReceipt(receiptOf({ ...identity, key }, value)));
  const lose = async (): Promise<void> => void (await file(identity.key, LOST));
  const giveUpAt = clock.now() + patience;
  // A receipt cannot be changed, so each attempt has a claim of its own.
  for (let attempt = 1, waits = 0, isContested = false; ; isContested = true) {
    const outcome = await store.receipt(identity.key);
    if (outcome === LOST) throw lost();
    if (outcome !== undefined) return outcome;
    if (isHarmless) return { release: async () => {}, lose };

    const key = `${identity.key} ${attempt}`;
    const releaseOf = (held: string): string => `${key} released ${held}`;
    // Most messages are no repeat, and filing a claim shows as well as reading it whether there is one.
    const held = isContested ? await store.receipt(key) : undefined;
    if (held === undefined) {
      const mine = `${clock.now() + lasts} ${crypto.randomUUID()}`;
      const release = async (): Promise<void> => void (await file(releaseOf(mine), "released"));
      try {
        if (await file(key, mine)) return { release, lose };
      } catch (error) {
        // The claim may have landed, or may yet, and would then bar a message that the agent never saw.
        await release().catch(() => {});
        throw error;
      }
    } else if ((await store.receipt(releaseOf(held))) !== undefined) attempt++;
    else if (clock.now() > Number.parseFloat(held)) throw lost();
    else if (clock.now() > giveUpAt)
      throw new A2AError("UNAVAILABLE", "The agent has not answered this message yet. Try again.", { retryAfter: 1 });
    else await delay(clock, backoffDelay({ initial: 5, max: 250 }, waits++));
  }
}

function lost(): A2AError {
  return new A2AError(
    "INTERNAL",
    "This message has reached the agent before, and the answer was lost. The agent may have acted on it, so it is not repeated. To send it anyway, give it a new messageId.",
  );
}
