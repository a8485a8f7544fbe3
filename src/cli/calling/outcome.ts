/** What every command that follows a task says around it: how to go on, and that it did not succeed (§8.2, §11.6). */

import { withoutUser } from "../../client/discovery/addresses.ts";
import type { Client, StreamResponse } from "../../client/index.ts";
import { NOT_FOR_OWNER } from "../../protocol/guest-question.ts";
import { isInterrupted } from "../../protocol/states.ts";
import { questionOf } from "../../protocol/structured-input.ts";
import { Failure } from "../failure.ts";
import { TaskView } from "../output/task-view.ts";
import { note, oneLine, printJson, shellWord } from "../output/terminal.ts";
import { type Call, withAgent } from "./attempt.ts";
import type { AgentFlags } from "./connection.ts";
import { taskIdOf } from "./follow.ts";

interface Showing {
  /** Whether each event is shown, and not only the task at the end. */
  readonly live?: boolean;
  /** Whether JSON is the Task itself, without the `{ task }` around it. */
  readonly bare?: boolean;
  /** How many of the task's messages were asked for. */
  readonly history?: number;
}

/** Gives each event to `tell`. */
type Work = (client: Client, call: Call, tell: (event: StreamResponse) => void) => Promise<void>;

/** The flags that reach the same agent with the same checks. Secrets are left out, and so is `--insecure`. */
function reaching(flags: AgentFlags): string {
  return Object.entries({
    "-a": withoutUser(flags.agentCard),
    "--a2a-version": flags.a2aVersion,
    "--config": flags.config,
    "--transport": flags.transport,
    "--extension": flags.extension,
    "--allow-host": flags.allowHost,
    "--trust-key": flags.trustKey,
    "--tls-ca": flags.tlsCa,
    "--tls-cert": flags.tlsCert,
    "--tls-key": flags.tlsKey,
    "--nats-creds": flags.natsCreds,
  })
    .flatMap(([flag, values]) => [values ?? []].flat().map((value) => `${flag} ${shellWord(value)}`))
    .join(" ");
}

/** Runs work that yields the events of one task, or one message, and shows them. */
export async function showOutcome(flags: AgentFlags, { live, bare, history }: Showing, work: Work): Promise<void> {
  const view = new TaskView({ verbose: flags.verbose, history: history !== undefined });
  const show = (event: StreamResponse): void =>
    flags.output === "json"
      ? printJson(bare && !live ? event.task : event, { compact: flags.stream })
      : view.show(event);
  const command = (name: string, rest: string): string => oneLine(`holdfast ${name} ${reaching(flags)} ${rest}`);
  let taskId: string | undefined;
  let last: StreamResponse = {};
  const follow = (id: string): string =>
    command("task get", `--wait ${id.startsWith("-") ? "-- " : ""}${shellWord(id)}`);
  const goesOn = (id: string): string => `The task has not been canceled. Follow it with: ${follow(id)}`;

  process.once("SIGINT", () => {
    if (taskId) note(`\n${goesOn(taskId)}`);
    process.exit(130);
  });
  try {
    await withAgent(flags, async (client, call) => {
      await work(client, call, (event) => {
        last = event;
        taskId ??= taskIdOf(event);
        if (live) show(event);
      });
      if (live) return;
      if (taskId && !last.task) last = { task: await client.getTask({ id: taskId, historyLength: history }, call) };
      show(last);
    });
  } catch (error) {
    if (taskId && error instanceof Failure) error.hint = goesOn(taskId);
    throw error;
  } finally {
    view.form.end();
  }

  const status = (last.task ?? last.statusUpdate)?.status;
  if (!taskId || !status) return;
  const { state } = status;
  const isText = flags.output === "text";
  if (isInterrupted(state)) {
    const answer = command("send", `--task-id ${shellWord(taskId)} "<answer>"`);
    const { needsGuest } = questionOf({ status }) ?? {};
    if (needsGuest) note(`${NOT_FOR_OWNER} The owner follows it with: ${follow(taskId)}`);
    if (isText) view.form.field("Answer with", answer);
    else note(`The task waits for ${needsGuest ? "them" : "you"}. Answer with: ${answer}`);
  }
  if (/FAILED|REJECTED|CANCELED/.test(state)) note(`Warning: The task ended as ${state}.`);
  else if (isText && !/COMPLETED|INPUT_REQUIRED/.test(state)) view.form.field("Follow with", follow(taskId));
}
