import { A2AError } from "../protocol/errors.ts";
import type { Store } from "../store/ports/index.ts";
import { reasonOf } from "../store/reason.ts";
import type { Logger } from "../system/logger.ts";

/** The same store, whose failures are retryable errors for callers. The first of a run of failures is logged. */
export function reportingFailures(store: Store, logger: Logger): Store {
  const failing = new Set<string | symbol>();
  // Not the store itself: a proxy must give a frozen target's members unchanged.
  return new Proxy<Store>(Object.create(store), {
    get(_, name) {
      const member: unknown = Reflect.get(store, name);
      if (typeof member !== "function") return member;
      if (name === "watch" || name === "close") return member.bind(store);
      return async (...args: unknown[]): Promise<unknown> => {
        try {
          const result: unknown = await member.apply(store, args);
          const wasFailing = failing.delete(name);
          if (wasFailing && failing.size === 0) logger.info({ store: store.location }, "The store works again");
          return result;
        } catch (err) {
          const reason = reasonOf(err);
          if (failing.size === 0) logger.error({ reason, store: store.location }, "The store is failing");
          failing.add(name);
          const error = new A2AError("UNAVAILABLE", "The agent cannot reach its storage. Try again.", {
            retryAfter: 1,
            cause: reason,
          });
          // The stack is dropped: every task that waits for the store logs this error, and no line of code is at fault.
          error.stack = `${error}`;
          throw error;
        }
      };
    },
  });
}
