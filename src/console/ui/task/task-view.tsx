import "./task.css";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { isInterrupted, isTerminal, questionOf, type Task } from "../../../client/index.ts";
import { callApi, type TaskInspection } from "../api.ts";
import { JsonView } from "../content/source.tsx";
import {
  Ago,
  Button,
  Card,
  Copyable,
  ErrorState,
  Facts,
  Loading,
  Notice,
  Page,
  reasonOf,
  StateBadge,
} from "../design/index.ts";
import { href } from "../shell/router.ts";
import { useSession } from "../shell/session.ts";
import { type LoadState, useLoad } from "../shell/use-load.ts";
import { subjectOf } from "../tasks/list-tasks.ts";
import { Answer, onAnswered } from "./answer.tsx";
import { InspectionCards } from "./inspection.tsx";
import { Timeline } from "./timeline.tsx";
import { useTask } from "./use-task.ts";

function isFinal({ task, webhooks, delegated }: TaskInspection): boolean {
  return (
    isTerminal(task.status.state) &&
    webhooks.every(({ pending }) => !pending) &&
    delegated.every(({ inspection }) => !inspection || isFinal(inspection))
  );
}

function useInspection(taskId: string): LoadState<TaskInspection | undefined> {
  const { agent } = useSession();
  const [resting, setResting] = useState(!agent.canInspect);
  return useLoad(
    async (signal) => {
      if (!agent.canInspect) return undefined;
      const inspection = await callApi("inspect", { agent: agent.id, taskId }, { signal });
      setResting(isFinal(inspection));
      return inspection;
    },
    [taskId],
    resting ? undefined : 1000,
  );
}

/** Give it the task's id as its `key`. */
export function TaskView({ id }: { id: string }): VNode {
  const { target, agent } = useSession();
  const live = useTask(target, id);
  const inside = useInspection(id);
  const [refusal, setRefusal] = useState<string>();
  useEffect(() => onAnswered(live.reload), []);
  useEffect(inside.reload, [live.task?.status.state]);

  // An inspection shows a task that belongs to another caller too.
  const task = live.task ?? inside.value?.task;
  if (!task || (agent.canInspect && !inside.value && !inside.error)) {
    return (
      <Page title="Task" subtitle={<code>{id}</code>}>
        <Card flush>
          {live.error ? (
            <ErrorState title="The task could not be read" error={live.error} retry={live.reload} />
          ) : (
            <Loading />
          )}
        </Card>
      </Page>
    );
  }

  async function cancel(): Promise<void> {
    setRefusal(undefined);
    await callApi("call", { ...target, operation: "cancelTask", request: { id } }).catch((error: unknown) =>
      setRefusal(reasonOf(error)),
    );
    live.reload();
  }

  const { state, timestamp } = task.status;
  const stale = inside.value ? inside.error : live.error;
  return (
    <Page
      title={subjectOf(task).replace(/^(.{80}).+/u, "$1…") || "Untitled task"}
      subtitle={
        <div class="row" role="status">
          <StateBadge state={state} />
          {timestamp && (
            <span class="small">
              <Ago at={timestamp} />
            </span>
          )}
        </div>
      }
      actions={!isTerminal(state) && <Cancel cancel={cancel} />}
    >
      {refusal && <Notice tone="danger">The task was not canceled. {refusal}</Notice>}
      {stale ? <Notice tone="danger">This is not up to date. {reasonOf(stale)}</Notice> : null}
      <div class="columns">
        <div class="stack">
          <Card title="Timeline">
            <Timeline task={task} entries={inside.value?.timeline ?? live.seen ?? []} />
          </Card>
          {isInterrupted(state) && (
            <Card title={questionOf(task)?.needsGuest ? "Answer" : "Your answer"}>
              <Answer task={task} />
            </Card>
          )}
        </div>
        <div class="stack">
          <Details task={task} />
          {inside.value && <InspectionCards {...inside.value} />}
        </div>
      </div>
    </Page>
  );
}

/** Canceling is for good, so it takes two clicks. The first button stays in place, and keeps the focus. */
function Cancel({ cancel }: { cancel: () => Promise<void> }): VNode {
  const [stage, setStage] = useState<"idle" | "asking" | "busy">("idle");
  async function confirm(): Promise<void> {
    setStage("busy");
    await cancel();
    setStage("idle");
  }
  return (
    <>
      {stage !== "idle" && (
        <Button key="yes" variant="danger" busy={stage === "busy"} onClick={confirm}>
          Yes, cancel it
        </Button>
      )}
      <Button key="toggle" disabled={stage === "busy"} onClick={() => setStage(stage === "idle" ? "asking" : "idle")}>
        {stage === "idle" ? "Cancel task" : "Keep it"}
      </Button>
    </>
  );
}

function Details({ task }: { task: Task }): VNode {
  const { id, contextId, metadata } = task;
  return (
    <Card title="Details">
      <Facts
        of={{
          Task: <Copyable text={id} label="Copy the task's ID" />,
          Context: contextId && (
            <Copyable text={contextId} label="Copy the context's ID" href={href(["tasks"], { context: contextId })} />
          ),
        }}
      />
      {metadata && <JsonView value={metadata} />}
    </Card>
  );
}
