import "./tasks.css";
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { Task, TaskState } from "../../../client/index.ts";
import {
  Ago,
  Card,
  counted,
  Empty,
  Icon,
  Loading,
  Notice,
  Page,
  reasonOf,
  STATE_STYLES,
  StateBadge,
  stateLabel,
} from "../design/index.ts";
import { href, navigate, type PageRoute } from "../shell/router.ts";
import { useSession } from "../shell/session.ts";
import { useLoad } from "../shell/use-load.ts";
import { ListFailure } from "./list-failure.tsx";
import { gistOf, listTasks, subjectsOf } from "./list-tasks.ts";

const STATES = (Object.keys(STATE_STYLES) as TaskState[]).filter((state) => state !== "TASK_STATE_UNSPECIFIED");
const PERIODS = [
  { name: "hour", label: "Last hour", ms: 3_600_000 },
  { name: "day", label: "Last 24 hours", ms: 86_400_000 },
  { name: "week", label: "Last 7 days", ms: 604_800_000 },
];

/** A state as an address has it: `input-required`. */
export const slugOf = (state: TaskState): string => stateLabel(state).toLowerCase().replace(" ", "-");

type Filters = Record<"state" | "since" | "context", string>;

export function TasksView({ query: address }: Pick<PageRoute, "query">): VNode {
  const { target } = useSession();
  const [state = "", since = "", context = "", pageToken] = ["state", "since", "context", "page"].map(
    (name) => address.get(name) || undefined,
  );
  const filters = { state, since, context };
  const subjects = useRef(new Map<string, string>());
  /** Page tokens lead only forward, so the way back is noted on the way. */
  const earlier = useRef(new Map<string, string | undefined>());
  const {
    value: page,
    error,
    reload,
  } = useLoad(
    async (signal) => {
      const period = PERIODS.find(({ name }) => name === since);
      const query = {
        status: STATES.find((each) => slugOf(each) === state),
        contextId: context || undefined,
        statusTimestampAfter: period && new Date(Date.now() - period.ms).toISOString(),
        pageToken,
        pageSize: 50,
      };
      const page = await listTasks(target, query, signal);
      subjects.current = await subjectsOf(target, { query, page }, subjects.current, signal);
      earlier.current.set(page.nextPageToken, pageToken);
      return page;
    },
    [target, state, since, context, pageToken],
    2000,
  );
  const pageAt = (token: string | undefined): string => href(["tasks"], { ...filters, page: token });

  function content(): VNode {
    if (!page) return error ? <ListFailure error={error} retry={reload} /> : <Loading />;
    if (page.tasks.length > 0) return <TaskTable tasks={page.tasks} subjects={subjects.current} />;
    return state || since || context || pageToken ? (
      <Empty
        icon="list"
        title="No task matches"
        action={
          <a class="button" href={href(["tasks"])}>
            Clear the filters
          </a>
        }
      />
    ) : (
      <Empty
        icon="list"
        title="No tasks yet"
        action={
          <a class="button" href={href(["try"])}>
            Send a message
          </a>
        }
      >
        Tasks appear here as they start. An agent shows a caller only its own.
      </Empty>
    );
  }

  return (
    <Page title="Tasks" subtitle="What the agent has been asked to do, the latest change first.">
      <FilterBar {...filters} />
      {page && error ? <Notice tone="danger">The list is not up to date. {reasonOf(error)}</Notice> : null}
      {page?.remembered && page.totalSize > 0 && (
        <Notice>
          The agent lists no tasks to this caller. These are the ones that were started from this console.
        </Notice>
      )}
      <Card flush>{content()}</Card>
      {page && page.tasks.length > 0 && (
        <nav class="row" aria-label="Pages">
          <span class="muted small">
            {page.totalSize > page.tasks.length && `${page.tasks.length} of `}
            {counted(page.totalSize, "task")}
          </span>
          <span class="row push">
            {pageToken && (
              <a class="button small" href={pageAt(earlier.current.get(pageToken))}>
                <Icon name="left" />
                Newer
              </a>
            )}
            {page.nextPageToken && (
              <a class="button small" href={pageAt(page.nextPageToken)}>
                Older
                <Icon name="right" />
              </a>
            )}
          </span>
        </nav>
      )}
    </Page>
  );
}

function FilterBar(filters: Filters): VNode {
  const set = (name: keyof Filters) => (event: { currentTarget: { value: string } }) =>
    navigate(href(["tasks"], { ...filters, [name]: event.currentTarget.value.trim() }));
  function open(event: SubmitEvent & { currentTarget: HTMLFormElement }): void {
    event.preventDefault();
    navigate(href(["tasks", String(new FormData(event.currentTarget).get("id")).trim()]));
  }
  return (
    <search class="row filters">
      <select aria-label="State" value={filters.state} onChange={set("state")}>
        <option value="">Any state</option>
        {STATES.map((state) => (
          <option key={state} value={slugOf(state)}>
            {stateLabel(state)}
          </option>
        ))}
      </select>
      <select aria-label="Changed" value={filters.since} onChange={set("since")}>
        <option value="">Any time</option>
        {PERIODS.map(({ name, label }) => (
          <option key={name} value={name}>
            {label}
          </option>
        ))}
      </select>
      <input
        key={filters.context}
        aria-label="Context"
        placeholder="Context ID"
        defaultValue={filters.context}
        onChange={set("context")}
      />
      <form class="push" onSubmit={open}>
        <input name="id" aria-label="Open a task by its ID" placeholder="Open a task by ID" required />
      </form>
    </search>
  );
}

/** The end of an id, since ids that are made in order begin alike. */
const shortId = (id: string): string => id.slice(-8);

function TaskTable({ tasks, subjects }: { tasks: Task[]; subjects: ReadonlyMap<string, string> }): VNode {
  return (
    <table class="tasks">
      <thead>
        <tr>
          <th>State</th>
          <th>Request</th>
          <th>ID</th>
          <th>Changed</th>
        </tr>
      </thead>
      <tbody>
        {tasks.map(({ id, status }) => (
          <tr key={id}>
            <td>
              <StateBadge state={status.state} />
            </td>
            <td class="truncate">
              <a href={href(["tasks", id])}>{subjects.get(id) || "Untitled task"}</a>
              <span class="muted">{gistOf(status.message)}</span>
            </td>
            <td>
              <code class="muted">{shortId(id)}</code>
            </td>
            <td class="muted">{status.timestamp && <Ago at={status.timestamp} />}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
