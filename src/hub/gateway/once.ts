/**
 * Makes a repeat harmless, on any replica. A message's receipt holds its outcome. For an agent that would act twice, a
 * claim is committed before the message leaves, and only whoever holds it may send.
 */
import { delay } from "../../engine/clock.ts";
import type { Keeping } from "../../engine/core.ts";
import { receiptOf, type Ticket } from "../../engine/receipts.ts";
import { A2AError } from "../../protocol/errors.ts";

/** The outcome of a message that left, and whose answer never came. */
const LOST = "lost";

export interface Attempt {
  /** The agent did nothing, so the message may be sent again. */
  release(): Promise<void>;
  /** The agent may have acted, so it must not be. */
  lose(): Promise<void>;
}

interface Terms {
  /** Whether the agent detects repeats itself. */
  readonly isHarmless: boolean;
  /** How long a claim's holder may take. */
  readonly lasts: number;
  /** How long to wait for another holder's outcome. */
  readonly patience: number;
}

/** Gives the outcome of an earlier sending, or leave to send. */
export async function claim(
  { store, log, clock }: Keeping,
  ticket: Ticket,
  { isHarmless, lasts, patience }: Terms,
): Promise<string | Attempt> {
  const file = (key: string, value: string): Promise<unknown> =>
    log.write({ receipt: receiptOf({ ...ticket, key }, value), entries: [] });
  const lose = async (): Promise<void> => void (await file(ticket.key, LOST));
  const giveUpAt = clock.now() + patience;
  // A receipt cannot be changed, so each attempt has a claim of its own.
  for (let attempt = 1, pause = 5, isContested = false; ; isContested = true) {
    const outcome = await store.receipt(ticket.key);
    if (outcome === LOST) throw lost();
    if (outcome !== undefined) return outcome;
    if (isHarmless) return { release: async () => {}, lose };

    const key = `${ticket.key} ${attempt}`;
    const released = `${key} released`;
    // Most messages are no repeat, and filing a claim shows as well as reading it whether there is one.
    const heldUntil = isContested ? await store.receipt(key) : undefined;
    if (heldUntil === undefined) {
      if (await file(key, String(clock.now() + lasts)))
        return { release: async () => void (await file(released, "released")), lose };
    } else if ((await store.receipt(released)) !== undefined) attempt++;
    else if (clock.now() > Number(heldUntil)) throw lost();
    else if (clock.now() > giveUpAt)
      throw new A2AError("UNAVAILABLE", "The agent has not answered this message yet. Try again.", { retryAfter: 1 });
    else {
      await delay(clock, pause);
      pause = Math.min(2 * pause, 250);
    }
  }
}

function lost(): A2AError {
  return new A2AError(
    "INTERNAL",
    "This message was passed on, and the agent's answer was lost. It may have acted on it, so the hub does not repeat it. To send it anyway, give it a new messageId.",
  );
}
