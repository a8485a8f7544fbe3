import type { Client, TaskPushNotificationConfig } from "../../client/node.ts";
import type { AgentFlags } from "../calling/connection.ts";
import { requirePush } from "../calling/follow.ts";
import { type CallSettings, withAgent } from "../calling/with-agent.ts";
import { CliError } from "../errors.ts";
import { FieldPrinter } from "../output/field-printer.ts";
import { printJson } from "../output/json.ts";
import { note, oneLine } from "../output/terminal.ts";
import { hide } from "../secrets.ts";

interface CreateFlags extends AgentFlags {
  url: string;
  id?: string;
  token?: string;
  authScheme?: string;
  authCredentials?: string;
}

/** Shows the reply as JSON, or as text through `show`, after the task's id, context and state (§11.2). */
function run<T>(
  taskId: string,
  flags: AgentFlags,
  ask: (client: Client, call: CallSettings) => Promise<T>,
  show: (out: FieldPrinter, reply: T) => void,
): Promise<void> {
  return withAgent(flags, async (client, call) => {
    requirePush(client);
    const reply = await ask(client, call);
    // The operation has succeeded, whether or not its task can be read.
    const task = await client.getTask({ id: taskId, historyLength: 0 }, call).catch(() => undefined);
    const about = Object.entries({ Task: taskId, Context: task?.contextId, State: task?.status.state });
    if (flags.output === "json") {
      // The protocol's object has no place for them.
      for (const [label, value] of about) if (value) note(`${label}: ${oneLine(value)}`);
      return printJson(reply);
    }
    const out = new FieldPrinter();
    for (const [label, value] of about) out.field(label, value);
    show(out, reply);
  });
}

function showConfig(out: FieldPrinter, { id, url, token, authentication }: TaskPushNotificationConfig): void {
  out.field("Webhook", id);
  out.field("URL", url);
  out.field("Token", token && "[hidden]");
  out.field("Authentication", authentication?.scheme);
}

export function create(taskId: string, flags: CreateFlags): Promise<void> {
  const { url, id, token, authScheme: scheme, authCredentials: credentials } = flags;
  for (const secret of [token, credentials]) hide(secret);
  if (credentials !== undefined && !scheme) throw new CliError("USAGE", "--auth-credentials needs --auth-scheme");
  const config = { taskId, id, url, token, authentication: scheme ? { scheme, credentials } : undefined };
  return run(taskId, flags, (client, call) => client.createTaskPushNotificationConfig(config, call), showConfig);
}

export function get(taskId: string, id: string, flags: AgentFlags): Promise<void> {
  return run(taskId, flags, (client, call) => client.getTaskPushNotificationConfig({ taskId, id }, call), showConfig);
}

export function list(taskId: string, flags: AgentFlags & { pageSize?: number; pageToken?: string }): Promise<void> {
  const request = { taskId, pageSize: flags.pageSize, pageToken: flags.pageToken };
  return run(
    taskId,
    flags,
    (client, call) => client.listTaskPushNotificationConfigs(request, call),
    (out, { configs, nextPageToken }) => {
      for (const config of configs) showConfig(out, config);
      out.field("Next page", nextPageToken);
    },
  );
}

export function remove(taskId: string, id: string, flags: AgentFlags): Promise<void> {
  return run(
    taskId,
    flags,
    (client, call) => client.deleteTaskPushNotificationConfig({ taskId, id }, call),
    (out) => out.field("Deleted", id),
  );
}
