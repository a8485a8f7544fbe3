import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { jsonIn } from "../../../protocol/index.ts";
import { HIDDEN } from "../../api.ts";
import { callApi, type WireExchange } from "../api.ts";
import { Button, Field, Notice, reasonOf } from "../design/index.ts";
import { href, navigate } from "../shell/router.ts";
import { useSession } from "../shell/session.ts";
import { headersIn, linesOf } from "./header-lines.ts";

const MESSAGE_ID = /("message_?[iI]d"\s*:\s*")[^"]*/;

/** A body is indented only if that loses nothing, as it would a repeated key or the digits of a long number. */
function editable(body: string): string {
  const json = jsonIn(body);
  return JSON.stringify(json) === body ? JSON.stringify(json, null, 2) : body;
}

/** Sends a logged request again, changed in any way, and shows the new exchange. */
export function ResendForm({ exchange, onClose }: { exchange: WireExchange; onClose(): void }): VNode {
  const { target } = useSession();
  const { id, binding, request } = exchange;
  const [original] = useState(() => ({
    method: request.method,
    url: request.url,
    headers: linesOf(request.headers),
    body: editable(request.body ?? ""),
  }));
  const [draft, setDraft] = useState(original);
  const [busy, setBusy] = useState(false);
  const [failure, setFailure] = useState<string>();

  type Key = keyof typeof original;
  const bound = (key: Key) => ({
    class: "mono",
    spellcheck: false,
    value: draft[key],
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      setDraft({ ...draft, [key]: currentTarget.value }),
  });
  const changed = (key: Key): string | undefined => (draft[key] === original[key] ? undefined : draft[key]);

  async function resend(event: Event): Promise<void> {
    event.preventDefault();
    setBusy(true);
    setFailure(undefined);
    try {
      const headers = changed("headers") === undefined ? undefined : headersIn(draft.headers);
      const changes = { method: changed("method"), url: changed("url"), headers, body: changed("body") };
      await callApi(
        "resend",
        { ...target, id, request: changes },
        { onEvent: (next) => navigate(href(["wire", `${next}`])) },
      );
    } catch (error) {
      setFailure(reasonOf(error));
    }
    setBusy(false);
  }

  return (
    <form class="stack wire-resend" aria-label="Edit and resend" onSubmit={resend}>
      <div class="wire-address">
        <Field label="Method">
          <input {...bound("method")} disabled={binding === "GRPC"} />
        </Field>
        <Field label="URL">
          <input {...bound("url")} disabled={binding === "GRPC"} />
        </Field>
      </div>
      <Field
        label="Headers"
        hint={`${HIDDEN} stands for your credential, which is put in its place. Any other hidden header is left out unless you type it again.`}
      >
        <textarea {...bound("headers")} />
      </Field>
      <Field label="Body">
        <textarea {...bound("body")} />
      </Field>
      {request.truncated && <Notice tone="warn">Only the start of this body was kept.</Notice>}
      {failure && <Notice tone="danger">{failure}</Notice>}
      <div class="row">
        <Button type="submit" variant="primary" busy={busy}>
          Resend
        </Button>
        {MESSAGE_ID.test(draft.body) && (
          <Button
            title="An agent may take a message with the same id for a repeat"
            onClick={() =>
              setDraft({ ...draft, body: draft.body.replace(MESSAGE_ID, (_, key) => key + crypto.randomUUID()) })
            }
          >
            New message id
          </Button>
        )}
        <Button variant="ghost" onClick={onClose}>
          Discard
        </Button>
      </div>
    </form>
  );
}
