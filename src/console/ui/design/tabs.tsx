import type { VNode } from "preact";

/** The sections of a view, each with its own address. */
export function Tabs(props: { label: string; tabs: { label: string; href: string; current: boolean }[] }): VNode {
  return (
    <nav class="tabs" aria-label={props.label}>
      {props.tabs.map(({ label, href, current }) => (
        <a key={href} href={href} aria-current={current || undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}
