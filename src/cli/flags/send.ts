/** `send` and `chat`. */
import { type Command, Option } from "commander";
import type { PartFlag } from "../calling/parts.ts";
import { agentCommand, examples, pollSetting, setting } from "./settings.ts";

export function addSend(program: Command): void {
  // One list for the four flags, because their order matters.
  const parts: PartFlag[] = [];
  const part = (flag: PartFlag["flag"]) => (value: string) => parts.push({ flag, value });
  agentCommand(program, "send")
    .description("Send a message, and wait until its task ends or asks a question")
    .argument("[text...]", "what to say; - reads standard input")
    .option("--text <text>", "add a text part", part("text"))
    .option("--file <path|url>", "add a file part", part("file"))
    .option("--data <path|->", "add a data part from a JSON file, or the JSON itself", part("data"))
    .option("--media-type <type>", "the media type of the part before it", part("media-type"))
    .addOption(setting("--task-id <id>", "answer this task's question"))
    .addOption(setting("--context-id <id>", "start the task in this context"))
    .addOption(setting("--metadata <json>", "the request's metadata, as a JSON object"))
    .option("--stream", "show each event as it comes")
    .addOption(setting("--async", "return once the task exists").conflicts(["wait", "stream"]))
    .option("--wait", "wait for the task (the default)")
    .addOption(pollSetting())
    .addOption(
      new Option("--skill <id>", "call this skill, and check both sides against the card").conflicts([
        "async",
        "taskId",
      ]),
    )
    .addOption(
      new Option(
        "--answered-by <who>",
        "who answers a structured question (default: person, if typed at a terminal)",
      ).choices(["person", "policy", "agent"]),
    )
    .option("--webhook <url>", "have the task's events posted there")
    .option("--webhook-token <token>", "a token that comes back with each of them")
    .addHelpText(
      "after",
      examples(
        'send -a localhost:4100 "hello"',
        "send -a localhost:4100 -o json - < letter.txt",
        "send -a localhost:4100 --skill quote --data order.json",
      ),
    )
    .action(async (words, options) => (await import("../commands/send.ts")).send(words, parts, options));
}

export function addChat(program: Command): void {
  agentCommand(program, "chat")
    .description("Talk with an agent, turn by turn")
    .addOption(setting("--context-id <id>", "go on in this context"))
    .addOption(setting("--task-id <id>", "begin with this task's question"))
    .addHelpText("after", examples("chat -a localhost:4100", "chat -a localhost:4100 < turns.txt"))
    .action(async (options) => (await import("../commands/chat.ts")).chat(options));
}
