import "./shell.css";
import type { VNode } from "preact";
import { useErrorBoundary, useMemo, useState } from "preact/hooks";
import { type AgentEntry, type Credentials, callApi, type Overview } from "../api.ts";
import { Empty, ErrorState, Icon, Loading, Notice, Page } from "../design/index.ts";
import logo from "./logo.svg";
import { href, navigate, useRoute } from "./router.ts";
import { SessionContext, useSession, type ViewContext } from "./session.ts";
import { ThemeSwitch } from "./theme.tsx";
import { useLoad } from "./use-load.ts";
import { HUB_VIEW, VIEWS } from "./views.tsx";

export function App(): VNode {
  const route = useRoute();
  const { value: overview, error, reload } = useLoad((signal) => callApi("overview", {}, { signal }), []);
  const id = route.query.get("agent");
  const given = overview?.agents.find((each) => id === null || each.id === id);
  const sought = overview?.hub && !given ? id : null;
  const listed = useLoad(
    async (signal) => (sought ? callApi("listed", { agent: sought }, { signal }) : null),
    [sought],
  );
  const session = useSessionOf(overview, given ?? listed.value ?? undefined);
  const views = overview?.hub ? [HUB_VIEW, ...(given || id ? VIEWS : [])] : VIEWS;
  const view = views.find(({ name }) => name === (route.path[0] ?? views[0]?.name));

  function content(): VNode {
    if (!overview) return error ? <ErrorState error={error} retry={reload} /> : <Loading />;
    if (view && (session || view === HUB_VIEW)) return <ErrorBoundary render={() => view.render(route)} />;
    if (sought && listed.value === undefined)
      return listed.error ? <ErrorState error={listed.error} retry={listed.reload} /> : <Loading />;
    return (
      <Page title="Not found">
        <Empty
          title={`The console has no such ${session ? "view" : "agent"}`}
          action={
            <a class="button" href="#/">
              Go to the start
            </a>
          }
        />
      </Page>
    );
  }

  return (
    <SessionContext.Provider value={session}>
      <div class="shell">
        <header class="brand">
          <img src={logo} alt="" width={24} height={24} />
          <strong>Holdfast</strong>
          {session && <AgentSwitch view={view?.name ?? ""} />}
          <ThemeSwitch />
        </header>
        <nav class="nav" aria-label="Views">
          {views.map(({ name, label, icon, Count }) => (
            <a key={name} href={href([name])} aria-current={name === view?.name ? "page" : undefined}>
              <Icon name={icon} />
              {label}
              {session && Count && <Count />}
            </a>
          ))}
        </nav>
        <div class="stage">
          {overview?.credentials === "locked" && (
            <Notice tone="warn">
              To use the credentials that the console was started with, open the address that it printed.
            </Notice>
          )}
          <main key={`${given?.id ?? id}/${view?.name}`}>{content()}</main>
        </div>
      </div>
    </SessionContext.Provider>
  );
}

function useSessionOf(overview: Overview | undefined, agent: AgentEntry | undefined): ViewContext | undefined {
  const [typed, setTyped] = useState<ReadonlyMap<string, Credentials | undefined>>(new Map());
  const credentials = agent && typed.get(agent.id);
  return useMemo(
    () =>
      overview &&
      agent && {
        overview,
        agent,
        target: { agent: agent.id, credentials },
        setCredentials: (next) => setTyped((last) => new Map(last).set(agent.id, next)),
      },
    [overview, agent, credentials],
  );
}

function AgentSwitch({ view }: { view: string }): VNode {
  const { overview, agent } = useSession();
  const choices = [...new Set([...overview.agents, agent])];
  if (choices.length === 1)
    return (
      <span class="agent-switch truncate" title={agent.url}>
        {agent.name}
      </span>
    );
  return (
    <select
      class="agent-switch"
      aria-label="Agent"
      value={agent.id}
      onChange={(event) => navigate(href([view], { agent: event.currentTarget.value }))}
    >
      {choices.map(({ id, name }) => (
        <option key={id} value={id}>
          {name}
        </option>
      ))}
    </select>
  );
}

/** Keeps the navigation alive when a view throws. */
function ErrorBoundary({ render }: { render: () => VNode }): VNode {
  const [error, retry] = useErrorBoundary();
  return error ? <ErrorState title="This view could not be shown" error={error} retry={retry} /> : render();
}
