import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Part, safeFileName } from "../../../client/index.ts";
import { accepts, fromBase64, truncate } from "../../../protocol/index.ts";
import { fetchFile } from "../api.ts";
import { Button, Notice, reasonOf, sizeInWords } from "../design/index.ts";
import { useSession } from "../shell/session.ts";
import { OutsideLink } from "./link.tsx";
import { Source } from "./source.tsx";

/** In an `img`, an SVG runs no script and loads nothing. */
const IMAGES = ["png", "jpeg", "gif", "webp", "avif", "bmp", "svg+xml"].map((subtype) => `image/${subtype}`);
const TEXTS = ["text/*", "application/json", "application/xml", "application/yaml"];

const blobOf = (chunks: readonly Part[], type: string): Blob =>
  new Blob(
    chunks.map(({ raw, text }) => text ?? new Uint8Array(fromBase64(raw ?? ""))),
    { type },
  );

function sizeOf({ raw = "", text }: Part): number {
  if (text !== undefined) return new Blob([text]).size;
  const padding = /=*$/.exec(raw.slice(-2))?.[0].length ?? 0;
  return Math.floor(((raw.length - padding) * 3) / 4);
}

/** A blob's address has the console's origin, so its type is never the agent's word. */
function save(content: Blob, name: string): void {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** An image as a `data:` address, which has no origin, or else the file's text. */
function Preview({
  chunks,
  image,
  name,
}: {
  chunks: readonly Part[];
  image?: string;
  name: string;
}): JSX.Element | null {
  const [content, setContent] = useState<string>();
  useEffect(() => {
    const reader = new FileReader();
    reader.onload = () => setContent(String(reader.result));
    if (image) reader.readAsDataURL(blobOf(chunks, image));
    else reader.readAsText(blobOf(chunks, ""));
    return () => reader.abort();
  }, [chunks[0], chunks.length, image]);
  if (content === undefined) return null;
  return image ? <img class="file-image" src={content} alt={name} /> : <Source text={content} />;
}

/** One file: a part with an address, or the parts that hold its content. */
export function FileView({ chunks }: { chunks: readonly [Part, ...Part[]] }): JSX.Element {
  const [{ url, filename, mediaType = "" }] = chunks;
  const [isOpen, setOpen] = useState(false);
  const { agent } = useSession();
  const [busy, setBusy] = useState(false);
  const [failure, setFailure] = useState<string>();
  const name = safeFileName(filename ?? url?.split(/[?#]/)[0]);
  const isInline = url === undefined;
  const image = isInline ? IMAGES.find((type) => accepts([type], mediaType)) : undefined;
  const isText = isInline && !image && (chunks[0].text !== undefined || accepts(TEXTS, mediaType));
  const size = chunks.reduce((sum, part) => sum + sizeOf(part), 0);

  /** The console's server fetches an address, by the client's rules for which may be reached. */
  async function download(): Promise<void> {
    setBusy(true);
    setFailure(undefined);
    try {
      save(isInline ? blobOf(chunks, "") : await fetchFile({ agent: agent.id, url }), name);
    } catch (error) {
      setFailure(reasonOf(error));
    }
    setBusy(false);
  }
  return (
    <div class="file">
      {image && <Preview key={image} chunks={chunks} image={image} name={name} />}
      <div class="row">
        <span class="file-kind" aria-hidden="true">
          {/\.(\w{1,4})$/.exec(name)?.[1] ?? "file"}
        </span>
        <span class="file-label">
          <strong>{name}</strong>
          <span class="muted small truncate">
            {isInline ? sizeInWords(size) : <OutsideLink to={url}>{truncate(url, 200)}</OutsideLink>}
            {mediaType && ` · ${mediaType}`}
          </span>
        </span>
        {isText && (
          <Button small variant="ghost" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            Preview
          </Button>
        )}
        <Button small icon="download" busy={busy} aria-label={`Download ${name}`} onClick={download}>
          Download
        </Button>
      </div>
      {failure && <Notice tone="danger">{failure}</Notice>}
      {isText && isOpen && <Preview chunks={chunks} name={name} />}
    </div>
  );
}
