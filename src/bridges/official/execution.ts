import { type AgentExecutor, DefaultExecutionEventBus } from "@a2a-js/sdk/server";
import { EventTranslator } from "./event-translator.ts";
import type { ExecutorTurn, Sdk } from "./sdk.ts";

/**
 * One call of an executor. It settles when the turn is over, which may be before `execute` returns or long after.
 * @param silence How long to wait for each event once `execute` has returned.
 */
export function execute(executor: AgentExecutor, sdk: Sdk, turn: ExecutorTurn, silence: number): Promise<void> {
  const { task, previous } = turn;
  task.signal.throwIfAborted();
  const bus = new DefaultExecutionEventBus();
  const translator = new EventTranslator(task, previous);
  let timer: ReturnType<typeof setTimeout> | undefined;
  let returned = false;
  let over = false;

  return new Promise((resolve, reject) => {
    function stop(settle: () => void): void {
      over = true;
      clearTimeout(timer);
      settle();
    }

    /** The bus is an EventTarget, which would turn a listener's error into an uncaught one. */
    function attempt(work: () => void): void {
      if (over) return;
      clearTimeout(timer);
      try {
        work();
        if (returned) translator.endIfSettled();
      } catch (error) {
        stop(() => reject(error));
        return;
      }
      if (translator.ended) stop(resolve);
      else if (returned) timer = setTimeout(() => giveUp(`returned, and published nothing for ${silence} ms`), silence);
      // Only if `execute` runs on is AUTH_REQUIRED a wait within this turn, and not the end of it.
      else if (translator.hasUnshownAuth) timer = setTimeout(() => attempt(() => translator.showAuth()));
    }

    function giveUp(what: string): void {
      attempt(() => {
        translator.endIfSettled();
        if (!translator.ended) throw new Error(`The executor ${what}, with no Message, question or final status`);
      });
    }

    async function runExecutor(): Promise<void> {
      try {
        await executor.execute(sdk.contextOf(turn), bus);
      } catch (error) {
        return stop(() => reject(error));
      }
      attempt(() => {
        returned = true;
      });
    }

    /** It is async so that an executor that throws at once also gives a rejection. */
    async function cancelExecutor(): Promise<void> {
      await executor.cancelTask(task.id, bus);
    }

    bus.on("event", (event) =>
      attempt(() => {
        const json = sdk.eventOf(event);
        if (!json)
          throw new TypeError("The executor published something that is not an event of the installed @a2a-js/sdk");
        translator.apply(json);
      }),
    );
    bus.on("finished", () => giveUp("called finished()"));
    task.signal.addEventListener("abort", () => {
      stop(resolve);
      // The task has ended already, so nothing that this publishes or throws can change it.
      cancelExecutor().catch(() => {});
    });
    void runExecutor();
  });
}
