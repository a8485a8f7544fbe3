import { isDeepStrictEqual } from "node:util";
import { isTerminal, type Limits, type Task, textOf } from "holdfast-a2a";
import { vi } from "vitest";
import { fold, type TaskFold } from "../../dist/protocol/fold.js";
import { Caller } from "./caller.ts";
import type { Timing, Workflow } from "./workflows.ts";
import { LEASE, type Link, World, type WorldOptions } from "./world.ts";

export interface Scenario extends Partial<Timing> {
  readonly workflow: Workflow;
  readonly link: (callers: readonly Caller[]) => Link;
  readonly tasks?: number;
  readonly limits?: Partial<Limits>;
  readonly versions?: WorldOptions["versions"];
  /** What an operator does meanwhile. */
  readonly operate?: (world: World) => Promise<void>;
  /** When a caller signals, and when it cancels, if ever. */
  readonly payAt?: (caller: number) => number;
  readonly cancelAt?: (caller: number) => number | undefined;
}

const PATIENCE = 90 * LEASE;
/** Two replicas poll for tasks and webhooks 24 times a lease. */
const IDLE_CALLS = 40;

/** Runs a scenario until nothing is left to do. Gives how each task ended, and every broken promise. */
export async function simulate(scenario: Scenario) {
  // Under any clock, a handler gets a real second to match its journal. Here that second must pass as the others do.
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  try {
    return await run(scenario);
  } finally {
    vi.useRealTimers();
  }
}

async function run(scenario: Scenario) {
  const { workflow, work = 20, deadline, tasks = 1, limits, payAt = () => LEASE / 5, cancelAt } = scenario;
  const callers: Caller[] = [];
  const agent = workflow.prepare({ work, deadline });
  const world = new World({ agent, link: scenario.link(callers), limits, versions: scenario.versions });
  const { clock, store, witness, trace } = world;
  for (let place = 0; place < tasks; place++) callers.push(new Caller(world, place));

  async function act(caller: Caller, place: number): Promise<void> {
    const onceKnown = async (at: number | undefined, action: () => Promise<void>) => {
      if (at === undefined) return;
      await world.wait(at);
      while (caller.acknowledged.size === 0) await world.wait(LEASE / 10);
      await action();
    };
    await Promise.all([
      caller.seeThrough(),
      workflow.durable && onceKnown(payAt(place), () => caller.pay(place)),
      onceKnown(cancelAt?.(place), () => caller.cancel(place + 1)),
    ]).catch((error) => witness.check(false, `a caller gets no error but one to retry, not ${error}`));
  }
  let acting = true;
  void Promise.all([...callers.map(act), scenario.operate?.(world)]).then(() => (acting = false));

  const everything = { agent: workflow.durable ? "durable" : "plain", horizon: PATIENCE, limit: 1, except: [] };
  const pending = async () => {
    const due = [true, false].map((leased) => store.due({ ...everything, leased }));
    return acting || (await Promise.all([...due, store.dueWebhooks(everything)])).flat().length > 0;
  };
  for (let waited = 0; waited < PATIENCE && (await pending()); waited += LEASE / 2) {
    await clock.advance(LEASE / 2);
    vi.advanceTimersByTime(LEASE / 2);
  }
  witness.check(!(await pending()), "everything comes to rest");
  const before = trace.length;
  await clock.advance(LEASE);
  witness.check(trace.length - before < IDLE_CALLS, "an idle engine only polls");

  witness.check(witness.tasks.size === tasks, "a repeated message makes no second task");
  const ends = callers.map((caller) => judge(world, workflow, caller));
  const commits = trace.filter((call) => call.endsWith("commit")).length;
  const held = [...witness.tasks.values()].filter(({ entries }) =>
    entries.some((entry) => "heldSince" in entry),
  ).length;
  return { ends, held, commits, trace, violations: [...new Set(witness.violations)] };
}

/** Checks one task against its log, and gives its last state with the reason for it. */
function judge({ witness, posts }: World, workflow: Workflow, caller: Caller): string {
  const [id = ""] = caller.acknowledged;
  const { statuses = [], entries = [] } = witness.tasks.get(id) ?? {};
  const status = statuses.at(-1);
  witness.check(caller.acknowledged.size === 1, "a repeated message gives the same task");
  witness.check(status && isTerminal(status.state), "no task hangs");
  witness.check(caller.canceled === (status?.state === "TASK_STATE_CANCELED"), "a cancel that is confirmed holds");
  witness.check(isDeepStrictEqual(caller.followed?.status, status), "a follower hears the end");

  const firsts = new Map(posts.filter(({ url }) => url === caller.webhook).map((post) => [post.id, post.event]));
  const posted: Task | undefined = [...firsts.values()].reduce<TaskFold | undefined>(fold, undefined)?.snapshot();
  const outcome = (task: Task | undefined) => [task?.status, task?.artifacts];
  witness.check(isDeepStrictEqual(outcome(posted), outcome(caller.followed)), "a webhook is told what a follower is");

  // The status that holds a task, and the one after it, say again what was said before.
  const said = entries
    .filter((entry) => "status" in entry)
    .filter((entry, index, all) => !("heldSince" in entry || "heldSince" in (all[index - 1] ?? {})))
    .map(({ status }) => status);
  for (const text of ["Quoted", "Approve?"]) {
    witness.check(said.filter(({ message }) => textOf(message) === text).length <= 1, "a replay repeats no output");
  }
  const answers = entries.slice(1).filter((entry) => "turn" in entry || ("outcome" in entry && entry.outcome.answer));
  witness.check(answers.length <= 1, "an answer sent twice counts once");
  if (status?.state === "TASK_STATE_COMPLETED") {
    witness.check(
      isDeepStrictEqual(
        caller.followed?.artifacts?.map((each) => textOf(each)),
        workflow.artifacts,
      ),
      "the result is whole",
    );
  }
  return `${status?.state.slice("TASK_STATE_".length)} ${textOf(status?.message)}`.trim();
}
