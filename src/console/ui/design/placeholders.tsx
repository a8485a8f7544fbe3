import type { ComponentChildren, VNode } from "preact";
import { Button } from "./controls.tsx";
import { Icon, type IconName } from "./icon.tsx";

export function Empty(props: {
  icon?: IconName;
  title: string;
  action?: ComponentChildren;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="placeholder tone-neutral">
      <Icon name={props.icon ?? "info"} />
      <h2>{props.title}</h2>
      {props.children && <p>{props.children}</p>}
      {props.action}
    </div>
  );
}

export function Loading({ label = "Loading" }: { label?: string }): VNode {
  return (
    <div class="placeholder loading muted" role="status">
      <span class="spinner" />
      {label}…
    </div>
  );
}

/** What was thrown, in words. */
export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Stands in place of what could not be loaded. */
export function ErrorState(props: { title?: string; error: unknown; retry?: () => void }): VNode {
  return (
    <div class="placeholder tone-danger" role="alert">
      <Icon name="alert" />
      <h2>{props.title ?? "This could not be loaded"}</h2>
      <p>{reasonOf(props.error)}</p>
      {props.retry && (
        <Button icon="retry" onClick={props.retry}>
          Try again
        </Button>
      )}
    </div>
  );
}
