import type { ComponentChildren, VNode } from "preact";
import type { TaskState } from "../../../client/index.ts";
import { stateInWords } from "../../../protocol/index.ts";
import { Icon, type IconName } from "./icon.tsx";

export type Tone = "neutral" | "accent" | "ok" | "warn" | "danger";

export function Badge(props: { tone?: Tone; icon?: IconName; children: ComponentChildren }): VNode {
  return (
    <span class={`badge tone-${props.tone ?? "neutral"}`}>
      {props.icon && <Icon name={props.icon} />}
      {props.children}
    </span>
  );
}

export const STATE_STYLES: Record<TaskState, { tone: Tone; icon: IconName }> = {
  TASK_STATE_SUBMITTED: { tone: "neutral", icon: "clock" },
  TASK_STATE_WORKING: { tone: "accent", icon: "play" },
  TASK_STATE_INPUT_REQUIRED: { tone: "warn", icon: "pause" },
  TASK_STATE_AUTH_REQUIRED: { tone: "warn", icon: "lock" },
  TASK_STATE_COMPLETED: { tone: "ok", icon: "check" },
  TASK_STATE_FAILED: { tone: "danger", icon: "close" },
  TASK_STATE_REJECTED: { tone: "danger", icon: "ban" },
  TASK_STATE_CANCELED: { tone: "neutral", icon: "ban" },
  TASK_STATE_UNSPECIFIED: { tone: "neutral", icon: "info" },
};

/** "Input required". */
export function stateLabel(state: TaskState): string {
  return stateInWords(state).replace(/^./, (first) => first.toUpperCase());
}

export function StateBadge({ state }: { state: TaskState }): VNode {
  return <Badge {...STATE_STYLES[state]}>{stateLabel(state)}</Badge>;
}
