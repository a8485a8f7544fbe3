import type { Queue } from "../../tasks/queues.ts";
import type { Release } from "../../tasks/transitions.ts";
import type { RunContext } from "./context.ts";
import type { Mismatch } from "./mismatch.ts";

/** So many fit into a queue's name. A replica that is forgotten tries once more. */
const REPLICAS_REMEMBERED = 150;
const FIRST_RETRY = 60_000;

/**
 * Tells the operator that this code cannot go on with a task, and gives the release that leaves it to other code.
 * @param failure Given if the handler failed. What made it fail may pass, so this code tries again, ever less often.
 */
export function hold(
  { core, record, queue }: RunContext & { readonly queue: Queue | undefined },
  mismatch: Mismatch,
  failure: { readonly err?: unknown } | undefined,
): Release {
  const { replica, logger, clock, agentId: agent } = core;
  logger.error(
    { agent, taskId: record.id, reason: mismatch.message, ...failure },
    "A task is held, because this code does not match its journal. It goes on once a replica's code does",
  );
  const triedBy = withReplica(queue?.kind === "held" ? queue.triedBy : [], replica);
  const now = clock.now();
  const until = failure ? now + Math.max(FIRST_RETRY, now - (record.heldSince ?? now)) : Infinity;
  return { reason: "held", text: mismatch.message, until, queue: { kind: "held", triedBy } };
}

/**
 * Sorted, so that tasks which the same replicas have tried share a queue, in whichever order they did. In a full list each
 * replica takes the place of the one after it, so that a few live ones do not keep pushing each other out.
 */
function withReplica(triedBy: readonly string[], replica: string): string[] {
  const replicas = [...new Set(triedBy).add(replica)].sort();
  if (replicas.length > REPLICAS_REMEMBERED) replicas.splice((replicas.indexOf(replica) + 1) % replicas.length, 1);
  return replicas;
}
