import { randomUUID } from "node:crypto";
import type { StoreMarks } from "../../bindings/nats/name-claim.ts";
import type { Store } from "../../store/ports/index.ts";

/** A process whose mark was pushed out puts it back when it next meets a stranger. */
const KEPT = 256;

/** Leaves this process's mark in the store. An id of the store itself would be the same in a copy of it. */
export async function markStore(store: Store, agent: string): Promise<StoreMarks> {
  const key = `replicas ${agent}`;
  const own = randomUUID();
  async function read(): Promise<string[]> {
    for (;;) {
      const stored = await store.setting(key);
      const marks = stored?.split(" ") ?? [];
      if (marks.includes(own)) return marks;
      await store.swapSetting(key, stored, [own, ...marks].slice(0, KEPT).join(" "));
    }
  }
  let known = await read();
  return {
    own,
    async has(mark) {
      if (known.includes(mark)) return true;
      known = await read();
      return known.includes(mark);
    },
  };
}
