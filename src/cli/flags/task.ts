/** `task` and `webhook`. */
import { type Command, InvalidArgumentError } from "commander";
import { agentCommand, configSetting, examples, outputSetting, pollSetting, setting } from "./settings.ts";
import { count, port } from "./values.ts";

const code = (): Promise<typeof import("../commands/task.ts")> => import("../commands/task.ts");
const pushCode = (): Promise<typeof import("../commands/push-config.ts")> => import("../commands/push-config.ts");

const STATES = [
  "submitted",
  "working",
  "input-required",
  "auth-required",
  "completed",
  "failed",
  "canceled",
  "rejected",
];

function state(text: string): string {
  const name = text
    .toLowerCase()
    .replaceAll("_", "-")
    .replace(/^task-state-/, "");
  if (!STATES.includes(name)) throw new InvalidArgumentError(`The states are ${STATES.join(", ")}.`);
  return `TASK_STATE_${name.toUpperCase().replace("-", "_")}`;
}

function taskCommand(parent: Command, name: string): Command {
  return agentCommand(parent, name).argument("<task-id>");
}

export function addTask(program: Command): void {
  const task = program
    .command("task")
    .description("Read, follow and cancel tasks")
    .addHelpText("after", examples("task get -a localhost:4100 TASK --wait"));
  taskCommand(task, "get")
    .description("Show a task and its artifacts")
    .addOption(setting("--history <n>", "also show its last n messages").argParser(count))
    .addOption(setting("--wait", "poll until it ends or asks a question"))
    .addOption(pollSetting())
    .option("--stream", "with -o json, print one line")
    .addHelpText("after", examples("task get -a localhost:4100 TASK --wait --timeout 5m"))
    .action(async (id, options) => (await code()).getTask(id, options));
  agentCommand(task, "list")
    .description("List tasks, the latest first")
    .addOption(setting("--context-id <id>", "only this context's"))
    .option("--status <state>", "only those in this state, such as working", state)
    .option("--after <time>", "only those that changed since, such as 2027-01-31T12:00:00Z")
    .option("--page-size <n>", "from 1 to 100 (default: the agent's)", count)
    .option("--page-token <token>", "the page that an earlier list named as the next")
    .option("--all", "every page")
    .option("--artifacts", "with their artifacts")
    .option("--history <n>", "with their last n messages", count)
    .option("--stream", "with -o json, print one task a line")
    .addHelpText("after", examples("task list -a localhost:4100 --status input-required --all"))
    .action(async (options) => (await code()).list(options));
  taskCommand(task, "cancel")
    .description("Cancel a task")
    .option("--stream", "with -o json, print one line")
    .addHelpText("after", examples("task cancel -a localhost:4100 TASK"))
    .action(async (id, options) => (await code()).cancel(id, options));
  taskCommand(task, "subscribe")
    .description("Follow a task until it ends or asks a question")
    .option("--stream", "with -o json, print each event and not only the final task")
    .addOption(pollSetting())
    .addHelpText("after", examples("task subscribe -a localhost:4100 TASK -o json --stream"))
    .action(async (id, options) => (await code()).subscribe(id, options));
  taskCommand(task, "download")
    .description("Save a task's artifacts as files, never over another")
    .option("--dir <folder>", "where to (default: a folder named after the task)")
    .option("--artifact <id|name>", "only this one")
    .addHelpText("after", examples("task download -a localhost:4100 TASK --dir reports"))
    .action(async (id, options) => (await import("../commands/task-download.ts")).download(id, options));
  addPushConfig(task);
}

function addPushConfig(task: Command): void {
  const example = (name: string, rest: string): string =>
    examples(`task push-config ${name} -a localhost:4100 ${rest}`);
  const push = task
    .command("push-config")
    .description("Manage a task's webhooks")
    .addHelpText("after", example("list", "TASK"));
  taskCommand(push, "create")
    .description("Have a task's events posted to a URL")
    .requiredOption("--url <url>", "the webhook")
    .option("--id <id>", "its id (default: the agent's choice)")
    .option("--token <token>", "comes back in X-A2A-Notification-Token")
    .option("--auth-scheme <scheme>", "comes back in Authorization, such as Bearer")
    .option("--auth-credentials <text>", "what follows the scheme")
    .addHelpText("after", example("create", "TASK --url https://shop.example.com/a2a"))
    .action(async (taskId, options) => (await pushCode()).create(taskId, options));
  taskCommand(push, "get")
    .description("Show a webhook")
    .argument("<webhook-id>")
    .addHelpText("after", example("get", "TASK WEBHOOK"))
    .action(async (taskId, id, options) => (await pushCode()).get(taskId, id, options));
  taskCommand(push, "list")
    .description("List a task's webhooks")
    .option("--page-size <n>", "the most to list", count)
    .option("--page-token <token>", "the page that an earlier list named as the next")
    .addHelpText("after", example("list", "TASK"))
    .action(async (taskId, options) => (await pushCode()).list(taskId, options));
  taskCommand(push, "delete")
    .description("Delete a webhook")
    .argument("<webhook-id>")
    .addHelpText("after", example("delete", "TASK WEBHOOK"))
    .action(async (taskId, id, options) => (await pushCode()).remove(taskId, id, options));
}

export function addWebhook(program: Command): void {
  program
    .command("webhook")
    .description("Receive push notifications, and show each event")
    .option("--port <number>", "the port; 0 picks a free one", port, 4120)
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--token <token>", "the token that calls must carry (default: an unguessable path)")
    .addOption(outputSetting())
    .option("--verbose", "also show history, media types and metadata")
    .addOption(configSetting())
    .addHelpText("after", examples("webhook", "webhook --port 8080 -o json >> events.jsonl"))
    .action(async (options) => (await import("../commands/webhook.ts")).receive(options));
}
