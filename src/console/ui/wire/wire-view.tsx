import "./wire.css";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { callApi, type WireSummary } from "../api.ts";
import {
  Button,
  Clock,
  counted,
  durationInWords,
  Empty,
  ErrorState,
  Icon,
  Loading,
  Notice,
  Page,
  reasonOf,
} from "../design/index.ts";
import { href, navigate, type PageRoute } from "../shell/router.ts";
import { useSession } from "../shell/session.ts";
import { ExchangeView } from "./exchange-view.tsx";
import { Outcome, titleOf } from "./outcome.tsx";

const FILTERS = new Map<string, [label: string, keeps: (summary: WireSummary) => boolean]>([
  ["", ["Your requests", ({ background }) => !background]],
  ["problems", ["Errors and violations", ({ error, violationCount }) => error !== undefined || violationCount > 0]],
  ["all", ["All, with refreshes", () => true]],
]);

function Row({ summary, to, isCurrent }: { summary: WireSummary; to: string; isCurrent: boolean }): VNode {
  const { binding, version, eventCount, took, startedAt } = summary;
  return (
    <a class="wire-row" href={to} aria-current={isCurrent || undefined}>
      <span class="row">
        <strong class="truncate">{titleOf(summary)}</strong>
        <Outcome of={summary} />
      </span>
      <span class="row muted small">
        <span class="truncate">
          <Clock at={startedAt} /> · {binding} {version}
          {eventCount > 1 && ` · ${counted(eventCount, "event")}`}
        </span>
        {took !== undefined && durationInWords(took)}
      </span>
    </a>
  );
}

/** `#/wire?show=problems`, and `#/wire/ID` for one exchange. */
export function WireView({ route }: { route: PageRoute }): VNode {
  const agent = useSession().agent.id;
  const [log, setLog] = useState<WireSummary[]>();
  const [failure, setFailure] = useState<string>();
  const [error, setError] = useState<unknown>();
  useEffect(() => {
    if (error) return;
    const stop = new AbortController();
    callApi("wire", { agent }, { signal: stop.signal, onEvent: setLog }).catch(
      (why) => stop.signal.aborted || setError(why),
    );
    return () => stop.abort();
  }, [agent, error]);
  const show = route.query.get("show") ?? "";
  const [, keeps = () => true] = FILTERS.get(show) ?? [];
  const listed = (log ?? []).filter(keeps).reverse();
  const chosen = route.path[1];
  const id = chosen === undefined ? listed[0]?.id : Number(chosen);

  function clear(): void {
    setFailure(undefined);
    callApi("clearWire", { agent }).then(
      () => navigate(href(["wire"], { show })),
      (reason: unknown) => setFailure(reasonOf(reason)),
    );
  }

  function content(): VNode {
    if (error) return <ErrorState error={error} retry={() => setError(undefined)} />;
    if (!log) return <Loading />;
    if (id === undefined) {
      const action = (
        <a class="button" href={href(["try"])}>
          Send a message
        </a>
      );
      return (
        <Empty icon="wire" title={show === "problems" ? "No errors or violations" : "No requests yet"} action={action}>
          Each request that the console makes appears here, with its reply, its timing and any violation of the spec.
        </Empty>
      );
    }
    const summary = log.find((each) => each.id === id);
    return (
      <div class={`wire ${chosen === undefined ? "" : "chosen"}`}>
        <nav class="card wire-log" aria-label="Requests">
          {listed.map((each) => (
            <Row key={each.id} summary={each} to={href(["wire", `${each.id}`], { show })} isCurrent={each.id === id} />
          ))}
        </nav>
        <div class="wire-exchange stack" key={id}>
          <a class="wire-back row" href={href(["wire"], { show })}>
            <Icon name="left" /> All requests
          </a>
          <ExchangeView
            id={id}
            // Otherwise the next request would take the place of the one that is being edited.
            onEdit={() => navigate(href(["wire", `${id}`], { show }), { replace: true })}
            isOpen={summary !== undefined && summary.took === undefined}
          />
        </div>
      </div>
    );
  }

  const actions = (
    <>
      <select
        aria-label="Show"
        value={show}
        onChange={(event) => navigate(href(["wire"], { show: event.currentTarget.value }))}
      >
        {[...FILTERS].map(([value, [label]]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      <Button disabled={!log?.length} onClick={clear}>
        Clear
      </Button>
    </>
  );
  return (
    <Page title="Wire" actions={actions} fill>
      {failure && <Notice tone="danger">{failure}</Notice>}
      {content()}
    </Page>
  );
}
