import { mkdirSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { extname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { mimes } from "mrmime";
import { type Artifact, type Client, type Part, type ReceivedFile, safeFileName } from "../../client/node.ts";
import { groupChunks, isSettled, stringifyJson } from "../../protocol/index.ts";
import type { AgentFlags } from "../calling/connection.ts";
import { type CallSettings, withAgent } from "../calling/with-agent.ts";
import { CliError, messageOf, orUsageError } from "../errors.ts";
import { printJson } from "../output/json.ts";
import { TaskPrinter } from "../output/task-printer.ts";
import { note, oneLine } from "../output/terminal.ts";

interface DownloadFlags extends AgentFlags {
  dir?: string;
  artifact?: string;
}

/** Saves each file under a name that is not yet taken, and gives its path. */
function saverIn(folder: string): (name: string, bytes: Uint8Array) => Promise<string> {
  const tried = new Map<string, number>();
  return async (name, bytes) => {
    orUsageError(`Cannot make the folder ${folder}`, () => mkdirSync(folder, { recursive: true }));
    const extension = extname(name);
    for (;;) {
      const number = (tried.get(name) ?? 0) + 1;
      tried.set(name, number);
      const path = resolve(
        folder,
        number === 1 ? name : `${name.slice(0, name.length - extension.length)}-${number}${extension}`,
      );
      try {
        // `wx` also refuses to follow a link that has the name.
        await writeFile(path, bytes, { flag: "wx" });
        return path;
      } catch (error) {
        if (!(error instanceof Error && "code" in error && error.code === "EEXIST")) throw error;
      }
    }
  };
}

/** What it holds itself: its files, then its text as a file for each name, and each piece of data as another. */
async function filesIn(client: Client, artifact: Artifact): Promise<ReceivedFile[]> {
  // A link stays as an empty part, or the bytes before and after it would pass for one file.
  const parts = artifact.parts.map((part) => (part.url === undefined ? part : { text: "" }));
  const files = await client.files({ ...artifact, parts });
  for (const chunks of groupChunks(artifact.parts)) {
    const [{ text, filename, mediaType = "text/plain" }] = chunks;
    if (text === undefined) continue;
    files.push({ bytes: Buffer.from(chunks.map((chunk) => chunk.text).join("")), filename, mediaType });
  }
  for (const { data, filename } of artifact.parts) {
    if (data !== undefined)
      files.push({
        bytes: Buffer.from(`${stringifyJson(data, 2)}\n`),
        filename,
        mediaType: "application/json",
      });
  }
  return files;
}

/** One link that fails costs none of the other files. */
async function fetched(client: Client, part: Part, call: CallSettings): Promise<ReceivedFile | undefined> {
  try {
    return { ...part, bytes: await client.download(part.url ?? "", { signal: call.signal }) };
  } catch (error) {
    call.signal.throwIfAborted();
    note(oneLine(`Error: ${part.filename || "A file"} was not saved: ${messageOf(error)}`));
    process.exitCode = 1;
    return undefined;
  }
}

function nameOf({ filename, mediaType = "" }: ReceivedFile, { name }: Artifact): string {
  const wanted = filename || name || "artifact";
  if (filename || extname(wanted)) return safeFileName(wanted);
  const type = mediaType.split(";")[0];
  const extension = type === "text/plain" ? "txt" : Object.keys(mimes).find((each) => mimes[each] === type);
  return safeFileName(extension ? `${wanted}.${extension}` : wanted);
}

export function download(id: string, flags: DownloadFlags): Promise<void> {
  return withAgent(flags, async (client, call) => {
    const task = await client.getTask({ id, historyLength: 0 }, call);
    const wanted = (task.artifacts ?? []).filter(({ artifactId, name }) =>
      [undefined, artifactId, name ?? artifactId].includes(flags.artifact),
    );
    if (flags.artifact !== undefined && wanted.length === 0)
      throw new CliError("USAGE", `The task has no artifact ${JSON.stringify(flags.artifact)}`);
    const isText = flags.output === "text";
    const view = new TaskPrinter({});
    if (isText) view.show({ task: { ...task, artifacts: [] } });
    const save = saverIn(flags.dir ?? safeFileName(id));
    const artifacts: Artifact[] = [];
    for (const artifact of wanted) {
      const parts: Part[] = [];
      async function keep(file: ReceivedFile): Promise<void> {
        const path = await save(nameOf(file, artifact), file.bytes);
        parts.push({ url: pathToFileURL(path).href, mediaType: file.mediaType });
        if (isText) view.out.field("Saved", path);
      }
      for (const file of await filesIn(client, artifact)) await keep(file);
      for (const link of artifact.parts.filter(({ url }) => url !== undefined)) {
        const file = await fetched(client, link, call);
        if (file) await keep(file);
        else parts.push(link);
      }
      artifacts.push({ ...artifact, parts });
    }
    if (!isText) printJson({ ...task, artifacts });
    if (wanted.length === 0) note("Warning: The task has no artifacts.");
    else if (!isSettled(task.status.state)) note("Warning: The task is still at work, so the files may be incomplete.");
  });
}
