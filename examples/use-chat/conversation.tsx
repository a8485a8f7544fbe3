import type { UseChatHelpers } from "@ai-sdk/react";
import type { AgentUIMessage } from "holdfast-a2a/ai-sdk/chat";
import { isTerminal } from "holdfast-a2a/client";
import type { JSX, SubmitEvent } from "react";
import "./style.css";

type Chat = UseChatHelpers<AgentUIMessage>;

/** An approver must see every character, also those that are invisible or turn the text around. */
const visibleJson = (value: unknown): string =>
  JSON.stringify(value ?? null, null, 2).replace(/\p{Cf}/gu, (each) => `\\u{${each.codePointAt(0)?.toString(16)}}`);

function Part({ part, chat }: { part: AgentUIMessage["parts"][number]; chat: Chat }): JSX.Element | null {
  if (part.type === "text") return <p>{part.text}</p>;
  if (part.type === "data-value") return <pre>{visibleJson(part.data)}</pre>;
  if (part.type === "file") {
    const name = part.filename ?? "file";
    // An image at a web address would be fetched unasked, and the address can carry what the agent has read.
    const isInlineImage = part.url.startsWith("data:image/");
    return (
      <a href={part.url} download={name} target="_blank" rel="noreferrer">
        {isInlineImage ? <img src={part.url} alt={name} /> : name}
      </a>
    );
  }
  if (!("toolCallId" in part) || !part.approval) return null;
  const { id, approved = part.state === "output-available" } = part.approval;
  return (
    <fieldset>
      <legend>{part.type.slice("tool-".length)}</legend>
      {part.type !== "tool-approval" && <pre>{visibleJson(part.input)}</pre>}
      {part.state === "approval-requested" ? (
        <>
          <button type="button" onClick={() => chat.addToolApprovalResponse({ id, approved: true })}>
            Approve
          </button>{" "}
          <button type="button" onClick={() => chat.addToolApprovalResponse({ id, approved: false })}>
            Decline
          </button>
        </>
      ) : (
        <small>{approved ? "Approved" : "Declined"}</small>
      )}
    </fieldset>
  );
}

export function Conversation({ chat }: { chat: Chat }): JSX.Element {
  const { messages, status, error } = chat;
  const isBusy = status === "submitted" || status === "streaming";

  const last = messages.at(-1)?.metadata;

  /** After a lost connection the task is still there. Regenerating would cancel it, and do its work again. */
  const tryAgain = (): Promise<void> => (last && !isTerminal(last.state) ? chat.resumeStream() : chat.regenerate());

  async function send(event: SubmitEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    const form = event.currentTarget;
    const fields = new FormData(form);
    const files = new DataTransfer();
    for (const file of fields.getAll("files")) if (file instanceof File && file.name) files.items.add(file);
    form.reset();
    await chat.sendMessage({ text: String(fields.get("text")), files: files.files });
  }

  return (
    <main>
      {messages.map(({ id, role, parts }) => (
        <article key={id} className={role}>
          {parts.map((part, index) => (
            <Part key={index} part={part} chat={chat} />
          ))}
        </article>
      ))}
      {isBusy && <p role="status">{last?.statusText || "Working…"}</p>}
      {error && (
        <p role="alert">
          {error.message}{" "}
          <button type="button" onClick={tryAgain}>
            Try again
          </button>
        </p>
      )}
      <form onSubmit={send}>
        <input name="text" aria-label="Message" autoComplete="off" required />
        <button type="submit">Send</button>
        <button type="button" onClick={chat.stop} disabled={!isBusy}>
          Stop
        </button>
        <input name="files" aria-label="Files" type="file" multiple />
      </form>
    </main>
  );
}
