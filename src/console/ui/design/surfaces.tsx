import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { Tone } from "./badge.tsx";
import { Icon } from "./icon.tsx";

interface PageProps {
  title: string;
  subtitle?: ComponentChildren;
  actions?: ComponentChildren;
  /** A column as high as the window, for a view that scrolls inside itself. */
  fill?: boolean;
  children?: ComponentChildren;
}

/** The frame of every view. It names the browser's tab too. */
export function Page({ title, subtitle, actions, fill, children }: PageProps): VNode {
  useEffect(() => {
    document.title = `${title} · Holdfast`;
  }, [title]);
  return (
    <div class={`page stack ${fill ? "fill" : ""}`}>
      <header class="page-header">
        <div class="page-heading">
          <h1>{title}</h1>
          {subtitle && <div class="muted">{subtitle}</div>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

interface CardProps {
  title?: string;
  actions?: ComponentChildren;
  /** No padding, for a `<ul class="rows">` or a table. */
  flush?: boolean;
  children?: ComponentChildren;
}

export function Card({ title, actions, flush, children }: CardProps): VNode {
  return (
    <section class="card" aria-label={title}>
      {title && (
        <header class="card-header row">
          <h2>{title}</h2>
          {actions && <div class="row push">{actions}</div>}
        </header>
      )}
      {flush ? children : <div class="card-body stack">{children}</div>}
    </section>
  );
}

/** Names and values in two columns. One with no value is left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(of).map(([name, value]) =>
        value ? [<dt key="name">{name}</dt>, <dd key="value">{value}</dd>] : null,
      )}
    </dl>
  );
}

/** A remark in the flow of a view, such as why an action failed. */
export function Notice({ tone = "neutral", children }: { tone?: Tone; children: ComponentChildren }): VNode {
  return (
    <div class={`notice tone-${tone}`} role={tone === "danger" ? "alert" : "status"}>
      <Icon name={tone === "danger" || tone === "warn" ? "alert" : tone === "ok" ? "check" : "info"} />
      <div>{children}</div>
    </div>
  );
}
