import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { callApi, type Violation, type WireEvent } from "../api.ts";
import {
  Button,
  Card,
  Clock,
  CopyButton,
  counted,
  durationInWords,
  ErrorState,
  Facts,
  Loading,
  Notice,
} from "../design/index.ts";
import { useLoad } from "../shell/use-load.ts";
import { Body, Events, Violations } from "./events.tsx";
import { Outcome, titleOf } from "./outcome.tsx";
import { ResendForm } from "./resend-form.tsx";

const REFRESH_MS = 400;
/** Above the request. The others are shown with their events. */
const MAX_SUMMARIZED = 3;

/** A stream tends to break the same rule in every event. */
function distinctViolations(events: readonly WireEvent[]): Violation[] {
  const all = events.flatMap(({ violations }) => violations);
  return [...new Map(all.map((each) => [`${each.field} ${each.problem}`, each])).values()];
}

function Headers({ of }: { of: Readonly<Record<string, string>> }): VNode {
  return (
    <div class="wire-headers">
      <Facts of={of} />
    </div>
  );
}

/** One request and what came back. While it `isOpen`, that is kept current. */
export function ExchangeView({ id, isOpen, onEdit }: { id: number; isOpen: boolean; onEdit(): void }): VNode {
  const every = isOpen ? REFRESH_MS : undefined;
  const { value: exchange, error, reload } = useLoad((signal) => callApi("exchange", { id }, { signal }), [id], every);
  const [isEditing, setEditing] = useState(false);
  if (!exchange)
    return error ? <ErrorState title="This request could not be shown" error={error} retry={reload} /> : <Loading />;

  const { request, binding, version, took, events, eventCount, responseHeaders } = exchange;
  function toggleEditor(): void {
    onEdit();
    setEditing(!isEditing);
  }
  const copy = `Copy as ${binding === "GRPC" ? "grpcurl" : "curl"}`;
  const actions = (
    <>
      <CopyButton text={exchange.command} label={copy}>
        {copy}
      </CopyButton>
      <Button small variant="ghost" icon="retry" aria-expanded={isEditing} onClick={toggleEditor}>
        Edit and resend
      </Button>
    </>
  );
  const size = [eventCount > 1 && counted(eventCount, "event"), took !== undefined && durationInWords(took)];
  return (
    <>
      <header class="row">
        <h2>{titleOf(exchange)}</h2>
        <Outcome of={exchange} />
        <span class="muted small push">
          {binding} {version} · <Clock at={exchange.startedAt} />
        </span>
      </header>
      <Violations of={distinctViolations(events).slice(0, MAX_SUMMARIZED)} />
      <Card title="Request" actions={actions}>
        {isEditing ? (
          <ResendForm exchange={exchange} onClose={() => setEditing(false)} />
        ) : (
          <div class="stack tight">
            <code class="wire-url">
              <strong>{request.method}</strong> {request.url}
            </code>
            <Headers of={request.headers} />
            {request.body && <Body body={request.body} truncated={request.truncated} />}
          </div>
        )}
      </Card>
      <Card title="Response" flush actions={<span class="muted small">{size.filter(Boolean).join(" in ")}</span>}>
        <div class="card-body stack tight wire-reply">
          {exchange.error && <Notice tone="danger">{exchange.error.message}</Notice>}
          {Object.keys(responseHeaders).length > 0 && <Headers of={responseHeaders} />}
          {events.length === 0 && (
            <p class="muted">{took === undefined ? "Waiting for the agent…" : "No body came back."}</p>
          )}
        </div>
        <Events events={events} took={took} />
      </Card>
    </>
  );
}
