import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Message } from "../../../client/index.ts";
import { WAITS_FOR_OTHERS } from "../../../protocol/index.ts";
import { Parts } from "../content/parts.tsx";
import { Button, Notice, StateBadge } from "../design/index.ts";
import { href } from "../shell/router.ts";
import type { ConsoleTurn } from "./turn.ts";

const PAGE = 50;

function Updates({ messages }: { messages: Message[] }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="turn-updates muted" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="small">Earlier updates</summary>
      {isOpen && messages.map(({ messageId, parts }) => <Parts key={messageId} parts={parts} />)}
    </details>
  );
}

/** `retry` is given for the turn that can be taken up again. */
export function TurnView({ turn, agent, retry }: { turn: ConsoleTurn; agent: string; retry?: () => void }): VNode {
  const [shown, setShown] = useState(PAGE);
  const { sent, fold, reply, artifacts, listening, failure } = turn;
  const updates = [...turn.updates.values()];
  // Some agents give their whole answer as an update, and then complete without a word.
  const isLatestShown = fold?.status.message !== undefined || artifacts.length === 0;
  const said = reply ?? (isLatestShown ? updates.pop() : undefined);
  return (
    <>
      <article class="turn-sent" aria-label="You">
        {typeof sent.metadata?.skillId === "string" && <span class="muted mono">{sent.metadata.skillId}</span>}
        {sent.parts.map((part, index) =>
          part.text === undefined ? <Parts key={index} parts={[part]} /> : <p key={index}>{part.text}</p>,
        )}
      </article>
      <article class="turn-reply stack tight" aria-label="Agent" aria-busy={listening !== undefined}>
        <header class="row">
          <strong class="truncate">{agent}</strong>
          {fold && <StateBadge state={fold.status.state} />}
          {listening && <span class="spinner muted" />}
          {fold && (
            <a class="push small" href={href(["tasks", fold.id])}>
              Open task
            </a>
          )}
        </header>
        {updates.length > 0 && <Updates messages={updates} />}
        {artifacts.slice(0, shown).map(({ artifactId, name, parts }) => (
          <section key={artifactId} class="turn-artifact">
            {name && name !== parts[0]?.filename && <h2 class="muted small truncate">{name}</h2>}
            <Parts parts={parts} chunked />
          </section>
        ))}
        {artifacts.length > shown && (
          <Button small onClick={() => setShown(shown + PAGE)}>
            Show more ({artifacts.length - shown} artifacts left)
          </Button>
        )}
        {said && <Parts parts={said.parts} />}
        {turn.waitsForOthers && <Notice>{WAITS_FOR_OTHERS}</Notice>}
        {failure && <Notice tone="danger">{failure}</Notice>}
        {failure && retry && (
          <Button small icon="retry" onClick={retry}>
            Try again
          </Button>
        )}
      </article>
    </>
  );
}
