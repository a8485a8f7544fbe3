/** What every command that follows a task says around it: how to go on, and that it did not succeed (§8.2, §11.6). */

import { type Client, isInterrupted, questionOf, type StreamResponse } from "../../client/node.ts";
import { NOT_FOR_OWNER } from "../../protocol/index.ts";
import { withoutUser } from "../../toolkit/index.ts";
import { CliError } from "../errors.ts";
import { printJson } from "../output/json.ts";
import { TaskPrinter } from "../output/task-printer.ts";
import { note, oneLine, shellWord } from "../output/terminal.ts";
import type { AgentFlags } from "./connection.ts";
import { taskIdOf } from "./follow.ts";
import { type CallSettings, withAgent } from "./with-agent.ts";

interface OutcomeOptions {
  /** Whether each event is shown, and not only the task at the end. */
  readonly live?: boolean;
  /** Whether JSON is the Task itself, without the `{ task }` around it. */
  readonly bare?: boolean;
  /** How many of the task's messages were asked for. */
  readonly history?: number;
}

/** Gives each event to `emit`. */
type AgentWork = (client: Client, call: CallSettings, emit: (event: StreamResponse) => void) => Promise<void>;

/** The flags that reach the same agent with the same checks. Secrets are left out, and so is `--insecure`. */
function connectionFlags(flags: AgentFlags): string {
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
export async function showOutcome(
  flags: AgentFlags,
  { live, bare, history }: OutcomeOptions,
  work: AgentWork,
): Promise<void> {
  const view = new TaskPrinter({ verbose: flags.verbose, history: history !== undefined });
  const show = (event: StreamResponse): void =>
    flags.output === "json"
      ? printJson(bare && !live ? event.task : event, { compact: flags.stream })
      : view.show(event);
  const command = (name: string, rest: string): string => oneLine(`holdfast ${name} ${connectionFlags(flags)} ${rest}`);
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
    if (taskId && error instanceof CliError) error.hint = goesOn(taskId);
    throw error;
  } finally {
    view.out.end();
  }

  const status = (last.task ?? last.statusUpdate)?.status;
  if (!taskId || !status) return;
  const { state } = status;
  const isText = flags.output === "text";
  if (isInterrupted(state)) {
    const answer = command("send", `--task-id ${shellWord(taskId)} "<answer>"`);
    const { needsGuest } = questionOf({ status }) ?? {};
    if (needsGuest) note(`${NOT_FOR_OWNER} The owner follows it with: ${follow(taskId)}`);
    if (isText) view.out.field("Answer with", answer);
    else note(`The task waits for ${needsGuest ? "them" : "you"}. Answer with: ${answer}`);
  }
  if (/FAILED|REJECTED|CANCELED/.test(state)) note(`Warning: The task ended as ${state}.`);
  else if (isText && !/COMPLETED|INPUT_REQUIRED/.test(state)) view.out.field("Follow with", follow(taskId));
}
