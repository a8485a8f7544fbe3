import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Part } from "../../../client/index.ts";
import { toBase64 } from "../../../protocol/index.ts";
import { Button, Icon, Notice, reasonOf, sizeInWords } from "../design/index.ts";
import type { Chat } from "./chat.ts";

/** In base64, this fits a message of 32 MiB. */
const MAX_BYTES = 24_000_000;

async function partOf(file: File): Promise<Part> {
  const raw = toBase64(new Uint8Array(await file.arrayBuffer()));
  return { raw, filename: file.name, mediaType: file.type || "application/octet-stream" };
}

interface Props {
  chat: Chat;
  onSend(parts: Part[]): void;
  /** Shown in the row of buttons. */
  children: ComponentChildren;
}

/** Text and files. Files can be chosen, pasted or dropped. */
export function Composer({ chat, onSend, children }: Props): VNode {
  const { draft } = chat;
  const picker = useRef<HTMLInputElement>(null);
  const [problem, setProblem] = useState<string>();
  const [isReading, setReading] = useState(false);
  const [, redraw] = useState({});
  const canSend = (): boolean => !chat.isBusy && !isReading && (draft.text.trim() !== "" || draft.files.length > 0);

  function edit(change: Partial<Chat["draft"]>): void {
    Object.assign(draft, change);
    setProblem(undefined);
    redraw({});
  }
  function attach(event: Event, chosen: FileList | null | undefined): void {
    if (!chosen?.length) return;
    event.preventDefault();
    const files = [...draft.files, ...chosen];
    const bytes = files.reduce((sum, { size }) => sum + size, 0);
    if (bytes <= MAX_BYTES) edit({ files });
    else setProblem(`That makes ${sizeInWords(bytes)} of files. One message takes ${sizeInWords(MAX_BYTES)}.`);
  }
  async function send(event: Event): Promise<void> {
    event.preventDefault();
    if (!canSend()) return;
    setReading(true);
    try {
      const files = await Promise.all(draft.files.map(partOf));
      onSend([...(draft.text.trim() ? [{ text: draft.text }] : []), ...files]);
      edit({ text: "", files: [] });
    } catch (error) {
      setProblem(reasonOf(error));
    }
    setReading(false);
  }

  return (
    <form
      class="composer"
      onSubmit={send}
      onDragOver={(event) => event.dataTransfer?.types.includes("Files") && event.preventDefault()}
      onDrop={(event) => attach(event, event.dataTransfer?.files)}
    >
      {problem && <Notice tone="danger">{problem}</Notice>}
      {draft.files.length > 0 && (
        <ul class="row" aria-label="Attached files">
          {draft.files.map((file) => (
            <li key={file} class="attachment small">
              <Icon name="file" />
              <span class="truncate">{file.name}</span>
              <span class="muted">{sizeInWords(file.size)}</span>
              <Button
                small
                variant="ghost"
                icon="close"
                aria-label={`Remove ${file.name}`}
                onClick={() => edit({ files: draft.files.filter((each) => each !== file) })}
              />
            </li>
          ))}
        </ul>
      )}
      <textarea
        aria-label="Message"
        placeholder={chat.asked && !chat.isBusy ? "Type your answer" : "Type a message"}
        rows={1}
        value={draft.text}
        onInput={(event) => edit({ text: event.currentTarget.value })}
        onPaste={(event) =>
          event.clipboardData?.types.includes("text/plain") || attach(event, event.clipboardData?.files)
        }
        onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)}
      />
      <div class="row">
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={(event) => {
            attach(event, event.currentTarget.files);
            event.currentTarget.value = "";
          }}
        />
        <Button variant="ghost" icon="attach" aria-label="Attach files" onClick={() => picker.current?.click()} />
        {children}
        <Button type="submit" variant="primary" icon="send" aria-label="Send" disabled={!canSend()} />
      </div>
    </form>
  );
}
