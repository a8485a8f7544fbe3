import type { ComponentChildren, VNode } from "preact";
import { Badge } from "../design/index.ts";

interface FindingProps {
  serious: boolean;
  title: string;
  where: string;
  /** Of the specification. */
  section: string;
  fix: string;
  children?: ComponentChildren;
}

/** One thing that is wrong with an agent, as a row. */
export function Finding({ serious, title, where, section, fix, children }: FindingProps): VNode {
  return (
    <li class="finding">
      <Badge tone={serious ? "danger" : "warn"}>{serious ? "Error" : "Warning"}</Badge>
      <div class="stack tight">
        <div>
          <code class="muted">
            {where && `${where} · `}§{section}
          </code>
          <h3>{title}</h3>
        </div>
        {children}
        <p>
          <span class="muted">Fix: </span>
          {fix}
        </p>
      </div>
    </li>
  );
}
