import { fromBase64 } from "../protocol/base64.ts";
import type { Artifact, Message, Part, Task } from "../protocol/schema.ts";

/** A file that an agent gave. Its name is the agent's word: do not use it as a path unchecked. */
export interface ReceivedFile {
  readonly bytes: Uint8Array;
  readonly filename?: string;
  readonly mediaType?: string;
}

/** An artifact's parts are chunks, so bytes that follow bytes and name nothing new go on with the same file. */
export function continues(part: Part, first: Part | undefined): boolean {
  if (part.raw === undefined || first?.raw === undefined) return false;
  // Pictures and PDFs begin with a signature, so one that comes again starts another.
  if (/^(image\/|application\/pdf)/.test(part.mediaType ?? "") && part.raw.slice(0, 4) === first.raw.slice(0, 4))
    return false;
  const agrees = (key: "filename" | "mediaType"): boolean => (part[key] ?? first[key]) === first[key];
  return agrees("filename") && (agrees("mediaType") || part.mediaType === "application/octet-stream");
}

export async function filesOf(
  source: Task | Message | Artifact,
  download: (url: string) => Promise<Uint8Array>,
): Promise<ReceivedFile[]> {
  const holders = "parts" in source ? [source] : [...(source.artifacts ?? []), source.status.message ?? []].flat();
  const files: ReceivedFile[] = [];
  for (const holder of holders) {
    const groups: [Part, ...Part[]][] = [];
    for (const part of holder.parts) {
      const group = groups.at(-1);
      if (group && "artifactId" in holder && continues(part, group[0])) group.push(part);
      else groups.push([part]);
    }
    for (const group of groups) {
      const [{ raw, url, filename, mediaType }] = group;
      if (url !== undefined) files.push({ bytes: await download(url), filename, mediaType });
      if (raw === undefined) continue;
      const whole = new Blob(group.map((part) => fromBase64(part.raw ?? "")));
      files.push({ bytes: new Uint8Array(await whole.arrayBuffer()), filename, mediaType });
    }
  }
  return files;
}
