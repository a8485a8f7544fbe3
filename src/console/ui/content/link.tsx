import type { ComponentChildren, JSX } from "preact";
import { parseUrl } from "../../../protocol/index.ts";

const SCHEMES = ["http:", "https:", "mailto:"];

/** A link to an address that an agent gave. Any but an absolute http, https or mailto address stays text. */
export function OutsideLink({ to, children }: { to: string; children: ComponentChildren }): JSX.Element {
  const url = parseUrl(to);
  if (!url || !SCHEMES.includes(url.protocol)) return <span>{children}</span>;
  return (
    <a href={url.href} title={url.href} target="_blank" rel="noopener noreferrer nofollow">
      {children}
    </a>
  );
}
