import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { isInterrupted, type Task } from "../../../client/index.ts";
import { ApiError, type CallTarget } from "../api.ts";
import { Parts } from "../content/parts.tsx";
import { Ago, Badge, Card, Empty, Loading, Notice, Page, reasonOf, StateBadge } from "../design/index.ts";
import { href } from "../shell/router.ts";
import { useSession } from "../shell/session.ts";
import { useLoad } from "../shell/use-load.ts";
import { Answer, onAnswered } from "../task/answer.tsx";
import { ListFailure } from "./list-failure.tsx";
import { getTask, listTasks, subjectOf } from "./list-tasks.ts";
import { slugOf } from "./tasks-view.tsx";

const SHOWN = 20;
const WAITING = ["TASK_STATE_INPUT_REQUIRED", "TASK_STATE_AUTH_REQUIRED"] as const;

async function listWaiting(
  target: CallTarget,
  pageSize: number,
  signal: AbortSignal,
): Promise<{ tasks: Task[]; total: number }> {
  const pages = await Promise.all(WAITING.map((status) => listTasks(target, { status, pageSize }, signal)));
  return { tasks: pages.flatMap((page) => page.tasks), total: pages.reduce((sum, page) => sum + page.totalSize, 0) };
}

/** A task keeps its place until it stops waiting, so that a new one never moves a form that is being filled in. */
async function refill(target: CallTarget, shown: Task[], listed: Task[], signal: AbortSignal): Promise<Task[]> {
  const ids = [...new Set([...shown, ...listed].map(({ id }) => id))].slice(0, SHOWN);
  async function current(id: string): Promise<Task | undefined> {
    const before = shown.find((task) => task.id === id);
    const now = listed.find((task) => task.id === id);
    if (before && now) return { ...before, status: now.status };
    try {
      const { artifacts, ...task } = await getTask(target, id, before ? 0 : undefined, signal);
      return { ...task, history: (before ?? task).history };
    } catch (error) {
      const isGone = error instanceof ApiError && error.code === "TASK_NOT_FOUND";
      return isGone ? undefined : (now ?? before);
    }
  }
  const tasks = await Promise.all(ids.map(current));
  return tasks.filter((task) => task !== undefined).filter(({ status }) => isInterrupted(status.state));
}

export function InboxView(): VNode {
  const { target } = useSession();
  const shown = useRef<Task[]>([]);
  const { value, error, reload } = useLoad(
    async (signal) => {
      const { tasks, total } = await listWaiting(target, SHOWN, signal);
      shown.current = await refill(target, shown.current, tasks, signal);
      return { tasks: shown.current, total };
    },
    [target],
    2000,
  );
  useEffect(() => onAnswered(reload), [reload]);
  return (
    <Page title="Inbox" subtitle="Tasks that wait for an answer.">
      {!value && <Card flush>{error ? <ListFailure error={error} retry={reload} /> : <Loading />}</Card>}
      {value && error ? <Notice tone="danger">The inbox is not up to date. {reasonOf(error)}</Notice> : null}
      {value?.tasks.length === 0 && (
        <Card flush>
          <Empty icon="inbox" title="Nothing waits for you">
            When the agent asks a question, you can answer it here.
          </Empty>
        </Card>
      )}
      {value?.tasks.map((task) => (
        <Waiting key={task.id} task={task} />
      ))}
      {value && value.total > SHOWN && (
        <p class="muted">
          {(value.total - value.tasks.length).toLocaleString("en")} more will follow as you answer these.{" "}
          <a href={href(["tasks"], { state: slugOf(WAITING[0]) })}>See them in Tasks</a>
        </p>
      )}
    </Page>
  );
}

function Waiting({ task }: { task: Task }): VNode {
  const subject = subjectOf(task) || "Untitled task";
  const { state, timestamp, message } = task.status;
  return (
    <article class="card waiting" aria-label={subject}>
      <div class="stack tight">
        <div class="row">
          <StateBadge state={state} />
          <span class="muted small">{timestamp && <Ago at={timestamp} />}</span>
        </div>
        <h2>
          <a href={href(["tasks", task.id])}>{subject}</a>
        </h2>
      </div>
      <div class="stack">
        {message && <Parts parts={message.parts} />}
        <Answer task={task} />
      </div>
    </article>
  );
}

/** How many tasks wait. It shows nothing if that cannot be learnt: the inbox itself says why. */
export function InboxCount(): VNode | null {
  const { target } = useSession();
  const { value, reload } = useLoad((signal) => listWaiting(target, 1, signal), [target], 5000);
  useEffect(() => onAnswered(reload), [reload]);
  return value?.total ? <Badge tone="warn">{value.total > 99 ? "99+" : value.total}</Badge> : null;
}
