/** The agent of `holdfast serve --exec`: one run of a program for each task. */
import { createHash, randomUUID } from "node:crypto";
import { type Agent, defineAgent, type Logger, type Part, type TaskHandle, type TurnEnd } from "../../index.ts";
import { startProgram } from "./process-group.ts";

/** In base64 it still fits in one message. */
const OUTPUT_MIB = 16;
const LOGGED_CHARACTERS = 4096;

export function execAgent(command: string, { name, logger }: { name?: string; logger: Logger }): Agent {
  return defineAgent({
    // Two commands that share a store must not take each other's tasks.
    id: name ?? `exec-${createHash("sha256").update(command).digest("hex").slice(0, 12)}`,
    // The command may hold a secret, so the card says nothing of it.
    name: name ?? "program",
    description: "Gives the message to a program, and answers with its output",
    outputModes: ["text/plain", "application/octet-stream"],
    run: (task) => runProgram(command, task, logger),
  });
}

async function runProgram(command: string, task: TaskHandle, logger: Logger): Promise<TurnEnd | undefined> {
  task.signal.throwIfAborted();
  const { child, exited, end } = startProgram(command);
  task.signal.addEventListener("abort", end);
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-LOGGED_CHARACTERS).replace(/^\p{Surrogate}/u, "");
  });
  // A program need not read its input.
  child.stdin.on("error", () => {}).end(Buffer.concat(task.message.parts.map(bytesOf)));
  try {
    if (!(await relay(child.stdout, task))) return task.fail(`The program printed more than ${OUTPUT_MIB} MiB.`);
    const failure = await exited;
    if (failure === undefined) return undefined;
    logger.warn({ taskId: task.id, stderr }, `The program ${failure}`);
    return task.fail(`The program ${failure}.`);
  } finally {
    end();
  }
}

/** A file's bytes as they are. Anything else is whole lines, as programs expect. */
function bytesOf({ raw, text, url, data }: Part): Buffer {
  if (raw !== undefined) return Buffer.from(raw, "base64");
  const line = text ?? url ?? JSON.stringify(data);
  return Buffer.from(line.endsWith("\n") ? line : `${line}\n`);
}

/** Streams output as text. Once it proves not to be, its bytes replace the artifact. Gives false past the limit. */
async function relay(output: AsyncIterable<Buffer>, task: TaskHandle): Promise<boolean> {
  const artifactId = randomUUID();
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  /** Everything so far, for as long as it is text. */
  let kept: Buffer[] | undefined = [];
  let append = false;
  let size = 0;

  function partOf(chunk: Buffer, isLast: boolean): { text: string } | { raw: Buffer; mediaType: string } {
    let raw = chunk;
    if (kept) {
      kept.push(chunk);
      try {
        if (!chunk.includes(0)) return { text: decoder.decode(chunk, { stream: !isLast }) };
      } catch {
        // It is not UTF-8.
      }
      raw = Buffer.concat(kept);
      kept = undefined;
      append = false;
    }
    return { raw, mediaType: "application/octet-stream" };
  }
  async function put(chunk: Buffer, lastChunk: boolean): Promise<void> {
    const part = partOf(chunk, lastChunk);
    await task.artifact(part, { artifactId, append, lastChunk });
    append = true;
  }

  for await (const chunk of output) {
    size += chunk.length;
    if (size > OUTPUT_MIB * 2 ** 20) return false;
    await put(chunk, false);
  }
  if (size > 0) await put(Buffer.alloc(0), true);
  return true;
}
