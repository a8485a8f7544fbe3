import { mkdirSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { extname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { mimes } from "mrmime";
import type { Artifact, Client, Part, ReceivedFile } from "../../client/index.ts";
import { isSettled } from "../../protocol/states.ts";
import { type AgentFlags, type Call, withAgent } from "../agent.ts";
import { Failure, given } from "../failure.ts";
import { TaskView } from "../task-view.ts";
import { note, printJson } from "../terminal.ts";

interface DownloadFlags extends AgentFlags {
  dir?: string;
  artifact?: string;
}

/** One plain name that every system takes: no folder, hidden file, option, device or invisible character. */
function safeName(wanted: string): string {
  const last = wanted.split(/[/\\]/).at(-1) ?? "";
  // 60 characters of up to four bytes leave room for a number, within a file system's 255.
  const kept = [...last.replace(/[^\p{L}\p{M}\p{N}._ +,=@-]/gu, "_")].slice(-60).join("");
  const name = kept.replace(/^[. -]+|[. ]+$/g, "") || "file";
  return /^(con|prn|aux|nul|com\p{N}|lpt\p{N}) *(\.|$)/iu.test(name) ? `_${name}` : name;
}

/** Saves each file under a name that is not yet taken, and gives its path. */
function saverIn(folder: string): (name: string, bytes: Uint8Array) => Promise<string> {
  const tried = new Map<string, number>();
  return async (name, bytes) => {
    given(`Cannot make the folder ${folder}`, () => mkdirSync(folder, { recursive: true }));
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

/** Its files, then its text as one file, and each piece of data as another. */
async function filesOf(client: Client, artifact: Artifact, call: Call): Promise<ReceivedFile[]> {
  const files = await client.files(artifact, call);
  const texts = artifact.parts.filter(({ text }) => text !== undefined);
  const [first] = texts;
  if (first) {
    const bytes = Buffer.from(texts.map(({ text }) => text).join(""));
    files.push({ bytes, filename: first.filename, mediaType: first.mediaType ?? "text/plain" });
  }
  for (const { data, filename } of artifact.parts) {
    if (data !== undefined)
      files.push({ bytes: Buffer.from(`${JSON.stringify(data, null, 2)}\n`), filename, mediaType: "application/json" });
  }
  return files;
}

function nameOf({ filename, mediaType = "" }: ReceivedFile, { name }: Artifact): string {
  const wanted = filename || name || "artifact";
  if (filename || extname(wanted)) return safeName(wanted);
  const type = mediaType.split(";")[0];
  const extension = type === "text/plain" ? "txt" : Object.keys(mimes).find((each) => mimes[each] === type);
  return safeName(extension ? `${wanted}.${extension}` : wanted);
}

export function download(id: string, flags: DownloadFlags): Promise<void> {
  return withAgent(flags, async (client, call) => {
    const task = await client.getTask({ id, historyLength: 0 }, call);
    const wanted = (task.artifacts ?? []).filter(({ artifactId, name }) =>
      [undefined, artifactId, name ?? artifactId].includes(flags.artifact),
    );
    if (flags.artifact !== undefined && wanted.length === 0)
      throw new Failure("USAGE", `The task has no artifact ${JSON.stringify(flags.artifact)}`);
    const isText = flags.output === "text";
    const view = new TaskView({});
    if (isText) view.show({ task: { ...task, artifacts: [] } });
    const save = saverIn(flags.dir ?? safeName(id));
    const artifacts: Artifact[] = [];
    for (const artifact of wanted) {
      const parts: Part[] = [];
      for (const file of await filesOf(client, artifact, call)) {
        const path = await save(nameOf(file, artifact), file.bytes);
        parts.push({ url: pathToFileURL(path).href, mediaType: file.mediaType });
        if (isText) view.form.field("Saved", path);
      }
      artifacts.push({ ...artifact, parts });
    }
    if (!isText) printJson({ ...task, artifacts });
    if (wanted.length === 0) note("Warning: The task has no artifacts.");
    else if (!isSettled(task.status.state)) note("Warning: The task is still at work, so the files may be incomplete.");
  });
}
