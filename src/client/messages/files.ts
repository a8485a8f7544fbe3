import type { BoundedFetch } from "../../bindings/http/bounded-fetch.ts";
import { ConnectionError } from "../../bindings/transport.ts";
import { fromBase64 } from "../../protocol/base64.ts";
import { groupChunks } from "../../protocol/file-chunks.ts";
import type { Artifact, Message, Part, Task } from "../../protocol/schema.ts";

/** A file from the other side. As a path, its name stays within the folder that it is joined to. */
export interface ReceivedFile {
  readonly bytes: Uint8Array;
  readonly filename?: string;
  readonly mediaType?: string;
}

export async function download(
  fetch: BoundedFetch | undefined,
  url: string,
  options: { signal?: AbortSignal; maxBytes: number },
): Promise<Uint8Array> {
  if (!fetch) throw new TypeError("This client has no network to download from");
  const response = await fetch(url, { ...options, follow: true, seconds: 300 });
  if (!response.ok) throw new ConnectionError(`${new URL(url).origin} answered with HTTP ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

export async function filesOf(
  source: Task | Message | Artifact,
  read: (url: string) => Promise<Pick<ReceivedFile, "bytes" | "mediaType">>,
): Promise<ReceivedFile[]> {
  const holders = "parts" in source ? [source] : [...(source.artifacts ?? []), source.status.message ?? []].flat();
  const files: ReceivedFile[] = [];
  for (const holder of holders) {
    const groups = "artifactId" in holder ? groupChunks(holder.parts) : holder.parts.map((part): [Part] => [part]);
    for (const group of groups) {
      const [{ raw, url, filename: stated, mediaType }] = group;
      const filename = containedFileName(stated);
      if (url !== undefined) {
        const fetched = await read(url);
        files.push({ bytes: fetched.bytes, filename, mediaType: mediaType ?? fetched.mediaType });
      }
      if (raw === undefined) continue;
      const whole = new Blob(group.map((part) => fromBase64(part.raw ?? "")));
      files.push({ bytes: new Uint8Array(await whole.arrayBuffer()), filename, mediaType });
    }
  }
  return files;
}

/** One plain name that every system takes: no folder, hidden file, option, device or invisible character. */
export function safeFileName(wanted = ""): string {
  const last = wanted.split(/[/\\]/).at(-1) ?? "";
  const plain = last
    .slice(-1000)
    .replace(/\p{Cf}/gu, "")
    .replace(/[^\p{L}\p{M}\p{N}._ +,=@-]/gu, "_");
  // 60 characters of up to four bytes leave room for a number, within a file system's 255.
  const kept = [...plain].slice(-60).join("");
  const name = kept.replace(/^[. -]+|[. ]+$/g, "") || "file";
  return /^(con|prn|aux|nul|com\p{N}|lpt\p{N}) *(\.|$)/iu.test(name) ? `_${name}` : name;
}

/** The name as it is, folders included, unless as a path it could lead out of the folder that it is saved in. */
export function containedFileName(wanted: string | undefined): string | undefined {
  const escapes = /^[/\\]|^[a-z]:|(^|[/\\])\.\.[. ]*([/\\]|$)|\p{Cc}/iu;
  return wanted !== undefined && escapes.test(wanted) ? safeFileName(wanted) : wanted;
}
