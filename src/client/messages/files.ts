import { fromBase64 } from "../../protocol/base64.ts";
import { groupChunks } from "../../protocol/file-chunks.ts";
import type { Artifact, Message, Part, Task } from "../../protocol/schema.ts";
import { containedFileName } from "./file-name.ts";

/** A file that an agent gave. As a path, its name stays within the folder that it is joined to. */
export interface ReceivedFile {
  readonly bytes: Uint8Array;
  readonly filename?: string;
  readonly mediaType?: string;
}

export async function filesOf(
  source: Task | Message | Artifact,
  download: (url: string) => Promise<Uint8Array>,
): Promise<ReceivedFile[]> {
  const holders = "parts" in source ? [source] : [...(source.artifacts ?? []), source.status.message ?? []].flat();
  const files: ReceivedFile[] = [];
  for (const holder of holders) {
    const groups = "artifactId" in holder ? groupChunks(holder.parts) : holder.parts.map((part): [Part] => [part]);
    for (const group of groups) {
      const [{ raw, url, filename: stated, mediaType }] = group;
      const filename = containedFileName(stated);
      if (url !== undefined) files.push({ bytes: await download(url), filename, mediaType });
      if (raw === undefined) continue;
      const whole = new Blob(group.map((part) => fromBase64(part.raw ?? "")));
      files.push({ bytes: new Uint8Array(await whole.arrayBuffer()), filename, mediaType });
    }
  }
  return files;
}
