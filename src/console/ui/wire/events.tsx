import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { isObject, jsonIn, truncate } from "../../../protocol/index.ts";
import type { Violation, WireEvent } from "../api.ts";
import { JsonView, Source } from "../content/source.tsx";
import { Badge, counted, durationInWords, Notice } from "../design/index.ts";

/** A body, indented if it is JSON. */
export function Body({ body, truncated }: { body: string; truncated?: true }): VNode {
  const json = useMemo(() => jsonIn(body), [body]);
  return (
    <>
      {json === undefined ? <Source text={body} /> : <JsonView value={json} />}
      {truncated && <p class="muted small">This is the start of a body that was too long to keep.</p>}
    </>
  );
}

/** 0.3 names an event in `kind`, and 1.0 by its only key. */
function kindOf(payload: Record<string, unknown>): string {
  if (payload.error) return "error";
  if (typeof payload.kind === "string") return payload.kind;
  const [only, another] = Object.keys(payload);
  return only !== undefined && another === undefined ? only : "result";
}

/** What an event is, in any binding and version, and the state or the text that it brings. */
function gistOf(body: string): [kind: string, detail: string] {
  const json = jsonIn(body);
  const payload = isObject(json) && isObject(json.result) ? json.result : json;
  if (!isObject(payload)) return ["body", truncate(body, 120)];
  const detail = /"(?:state|text|filename|message)":\s*"((?:[^"\\]|\\.){0,120})/.exec(body)?.[1];
  return [kindOf(payload).slice(0, 40), detail ?? ""];
}

export function Violations({ of: violations }: { of: readonly Violation[] }): VNode {
  return (
    <>
      {violations.map(({ level, field, problem, section, fix }, index) => (
        <Notice key={index} tone="warn">
          <strong>
            {level}, §{section}
          </strong>{" "}
          <code>{field}</code> {problem}
          <div class="muted">{fix}</div>
        </Notice>
      ))}
    </>
  );
}

function EventRow({ event, took, opens }: { event: WireEvent; took: number; opens: boolean }): VNode {
  const { after, body, violations } = event;
  const [isOpen, setOpen] = useState(opens);
  const [kind, detail] = useMemo(() => gistOf(body), [body]);
  return (
    <details class="wire-event" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <span class="mono">{kind}</span>
        <span class="muted small truncate">{detail}</span>
        {violations.length > 0 && (
          <Badge tone="warn" icon="alert">
            {violations.length}
          </Badge>
        )}
        <span class="wire-marker" aria-hidden="true" style={{ "--at": Math.min(after / took, 1) }} />
        <span class="wire-after muted small">{durationInWords(after)}</span>
      </summary>
      {isOpen && (
        <div class="stack tight">
          <Violations of={violations} />
          <Body {...event} />
        </div>
      )}
    </details>
  );
}

/** Each event with the time since its request left. The first that breaks the spec starts open. */
export function Events({ events, took }: { events: readonly WireEvent[]; took?: number }): VNode {
  const span = Math.max(took ?? 0, events.at(-1)?.after ?? 0, 1);
  const opened =
    events.length === 1 && took !== undefined ? events[0] : events.find(({ violations }) => violations.length > 0);
  return (
    <div>
      {events.flatMap((event, place) => {
        const missing = event.index - (events[place - 1]?.index ?? -1) - 1;
        return [
          missing > 0 && (
            <p key={`gap ${place}`} class="wire-gap muted small">
              {counted(missing, "event")} not kept
            </p>
          ),
          <EventRow key={event.index} event={event} took={span} opens={event === opened} />,
        ];
      })}
    </div>
  );
}
