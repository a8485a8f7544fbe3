import { copyJson } from "../../protocol/json.ts";
import type { Message } from "../../protocol/schema.ts";
import type { Attempt } from "../run/steps.ts";
import type { Verbs } from "../run/verbs.ts";

const READING = { readsInbox: true } as const;
const READ: Attempt = { work: async () => READING, limit: undefined, nest: undefined, onEnd() {} };

/** The entry that records the call takes whatever is before it in the log. So no message that was accepted earlier is missed. */
export function messages({ run, replay }: Verbs): Promise<Message[]> {
  const { core, record } = run;
  if (!record.firstTurn.conversational) return Promise.resolve([]);
  const { journal } = record;
  const key = replay?.keys.next("messages") ?? `messages#0/${core.ids.next()}`;
  async function recordPlainly(): Promise<void> {
    run.write({ outcome: { key, at: core.clock.now(), ...READING } });
    await run.committed();
    if (run.phase === "ended") throw run.endReason;
  }
  const recorded = replay ? replay.perform(key, READ) : recordPlainly();
  return recorded.then(() => [...(journal.messages.get(key)?.values() ?? [])].map(({ message }) => copyJson(message)));
}
