import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Artifact, Task } from "../../../client/index.ts";
import { Parts } from "../content/parts.tsx";
import {
  Badge,
  Button,
  Clock,
  durationInWords,
  Icon,
  type IconName,
  STATE_STYLES,
  stateLabel,
  type Tone,
} from "../design/index.ts";
import type { TimelineEntry } from "./observed-timeline.ts";

const PAGE_SIZE = 200;
const WAITS: Record<string, string> = {
  ask: "Wait for an answer",
  call: "Wait for an answer",
  sleep: "Sleep",
  backoff: "Pause before a retry",
  waitFor: "Wait for",
};

interface Appearance {
  icon: IconName;
  tone?: Tone;
  title?: string;
  detail?: ComponentChildren;
  body?: ComponentChildren;
}

interface TimelineFacts {
  /** Each artifact, by the position of its last entry. */
  artifacts: Map<number | undefined, Artifact>;
  longestStep: number;
  /** Statuses that only say more about work that was already under way. */
  progress: Set<TimelineEntry>;
}

function stepAppearance(
  { verb, name, attempt, took, error }: TimelineEntry & { kind: "step" },
  longest: number,
): Appearance {
  return {
    icon: error ? "close" : "check",
    tone: error && "danger",
    title: capitalized(verb),
    detail: (
      <>
        <code class="step-name truncate">{name}</code>
        {attempt > 1 && (
          <Badge tone="warn" icon="retry">
            Attempt {attempt}
          </Badge>
        )}
        <svg class="bar push" aria-hidden="true">
          <rect width={`${Math.max(3, (100 * took) / longest)}%`} height="100%" rx="2" />
        </svg>
        <span class="took">{durationInWords(took)}</span>
      </>
    ),
    body: error && (
      <p class="field-error">
        {error.name}: {error.message}
      </p>
    ),
  };
}

const capitalized = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);

function appearanceOf(entry: TimelineEntry, { artifacts, longestStep, progress }: TimelineFacts): Appearance {
  switch (entry.kind) {
    case "message": {
      const byCaller = entry.message.role === "ROLE_USER";
      const body = (
        <div class="said">
          <Parts parts={entry.message.parts} />
        </div>
      );
      return { icon: byCaller ? "person" : "chat", title: byCaller ? "Caller" : "Agent", detail: entry.caller, body };
    }
    case "status": {
      const body = entry.message && <Parts parts={entry.message.parts} />;
      return progress.has(entry) && body
        ? { icon: "dot", detail: body }
        : { ...STATE_STYLES[entry.state], title: stateLabel(entry.state), body };
    }
    case "artifact": {
      const artifact = artifacts.get(entry.position);
      const detail = [entry.name, entry.chunks > 1 && `${entry.chunks.toLocaleString("en")} chunks`]
        .filter(Boolean)
        .join(" · ");
      return {
        icon: "file",
        tone: "accent",
        title: "Artifact",
        detail,
        body: artifact && (
          <div class="artifact">
            <Parts parts={artifact.parts} chunked />
          </div>
        ),
      };
    }
    case "step":
      return stepAppearance(entry, longestStep);
    case "wait": {
      const { verb, name, at = 0, until, endedAt, expired } = entry;
      const open = until ? `until ${new Date(until).toLocaleString()}` : "still waiting";
      const detail = (
        <>
          {name && <code class="step-name truncate">{name}</code>}
          {expired && verb !== "sleep" && verb !== "backoff" && <Badge tone="danger">Timed out</Badge>}
          <span class="took push">{endedAt ? durationInWords(endedAt - at) : open}</span>
        </>
      );
      return { icon: "clock", title: WAITS[verb] ?? capitalized(verb), detail };
    }
    case "signal":
      return { icon: "send", title: "Signal", detail: <code class="step-name">{entry.name}</code> };
    case "recovery":
      return { icon: "retry", tone: "warn", title: "Recovery", detail: "The process that ran this task was lost" };
    case "delegation":
      return { icon: "branch", title: "Delegated", detail: <code class="truncate">{entry.url}</code> };
  }
}

export function Timeline({ task, entries }: { task: Task; entries: readonly TimelineEntry[] }): VNode {
  const [most, setMost] = useState(PAGE_SIZE);
  const shown = entries.slice(-most);
  const lastOf = new Map(
    entries.flatMap((entry) => (entry.kind === "artifact" ? [[entry.artifactId, entry.position]] : [])),
  );
  const statuses = shown.filter((entry) => entry.kind === "status");
  const isWorking = (index: number): boolean => statuses[index]?.state === "TASK_STATE_WORKING";
  const facts = {
    progress: new Set(statuses.filter((_, index) => isWorking(index) && isWorking(index - 1))),
    artifacts: new Map(task.artifacts?.map((artifact) => [lastOf.get(artifact.artifactId), artifact])),
    longestStep: shown.reduce((longest, entry) => Math.max(longest, entry.kind === "step" ? entry.took : 0), 1),
  };
  return (
    <>
      {entries.length > most && (
        <Button small onClick={() => setMost(most + PAGE_SIZE)}>
          Show earlier ({(entries.length - most).toLocaleString("en")})
        </Button>
      )}
      <ol class="timeline">
        {shown.map((entry) => {
          const { icon, tone = "neutral", title, detail, body } = appearanceOf(entry, facts);
          return (
            <li key={`${entry.position} ${entry.kind}`}>
              <span class={`marker tone-${tone}`}>
                <Icon name={icon} />
              </span>
              <div class="timeline-event">
                {title && <h3>{title}</h3>}
                {detail}
              </div>
              <span class="muted small">{entry.at && <Clock at={entry.at} />}</span>
              {body && <div class="timeline-event-body">{body}</div>}
            </li>
          );
        })}
      </ol>
    </>
  );
}
