/** `holdfast-a2a/official`: runs an `AgentExecutor` that was written for `@a2a-js/sdk`. */

import type { AgentCard } from "@a2a-js/sdk";
import type { AgentExecutor, User } from "@a2a-js/sdk/server";
import * as server from "@a2a-js/sdk/server";
import type { Duration } from "../../client/index.ts";
import { toMilliseconds } from "../../protocol/index.ts";
import { type Agent, type Caller, defineAgent, type PlainAgent, type Profile } from "../../server/fetch/index.ts";
import { checkOptions, type KnownOptions } from "../../toolkit/index.ts";
import { execute } from "./execution.ts";
import { profileOf } from "./profile.ts";
import { SDK_1 } from "./sdk-1.ts";
import { SDK_03 } from "./sdk-03.ts";

const sdk = "AgentEvent" in server ? SDK_1 : SDK_03;

interface AdapterOptions<C> extends Partial<Omit<PlainAgent<C>, "run" | "durable" | "mayReply" | "conversational">> {
  /** Makes the executor's `context.user`. By default it is the caller, with `userName` and `isAuthenticated`. */
  user?(caller: NonNullable<C>): User;
  /** How long an executor that has returned without ending its turn may publish nothing. A minute by default. */
  silence?: Duration;
}

/** The options of `defineAgent`. The SDK's `card` may stand in for those that describe the agent. */
export type ExecutorOptions<C = Caller | undefined> = AdapterOptions<C> &
  ({ card: AgentCard } | ({ card?: undefined } & Pick<Profile, "name" | "description">));

const OPTIONS: KnownOptions<ExecutorOptions> = {
  name: true,
  description: true,
  version: true,
  provider: true,
  documentationUrl: true,
  iconUrl: true,
  skills: true,
  inputModes: true,
  outputModes: true,
  extensions: true,
  id: true,
  auth: true,
  scopes: true,
  access: "function",
  extendedCard: true,
  reply: "function",
  connect: "function",
  deadline: true,
  versions: true,
  card: true,
  user: "function",
  silence: true,
};

/**
 * The agent that calls `executor.execute` once for each message.
 * @example export default fromExecutor(new MovieExecutor(), { card });
 */
export function fromExecutor<C extends Caller | undefined = Caller | undefined>(
  executor: AgentExecutor,
  options: ExecutorOptions<C>,
): Agent<C> {
  if (typeof executor?.execute !== "function" || !options)
    throw new TypeError("fromExecutor takes an instance of an AgentExecutor, and options with its card or its name");
  checkOptions("fromExecutor", options, OPTIONS);
  const { card, user = userOf, silence = "1m", ...given } = options;
  const silenceMs = toMilliseconds(silence, "silence");
  return defineAgent<C>({
    name: "",
    description: "",
    ...(card && profileOf(sdk.cardOf(card), given)),
    ...given,
    mayReply: true,
    async run(task) {
      const [previous, references] = await Promise.all([task.previousTurn(), task.referencedTasks()]);
      const turn = {
        task,
        previous: previous && { ...previous, history: [...task.history] },
        references: task.message.referenceTaskIds && references,
        user: task.caller ? user(task.caller) : new server.UnauthenticatedUser(),
      };
      await execute(executor, sdk, turn, silenceMs);
    },
  });
}

function userOf(caller: Caller): User {
  return { ...caller, userName: caller.id, isAuthenticated: true };
}
