import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";

/** "340 ms", "1.2 s", "5 min", "3 h", "2 d". */
export function durationInWords(ms: number): string {
  if (ms < 1) return "<1 ms";
  if (ms < 1000) return `${Math.floor(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(ms < 10_000 ? 1 : 0)} s`;
  if (ms < 3_600_000) return `${Math.floor(ms / 60_000)} min`;
  return ms < 86_400_000 ? `${Math.floor(ms / 3_600_000)} h` : `${Math.floor(ms / 86_400_000)} d`;
}

/** How long ago, kept current. */
export function Ago({ at }: { at: string | number }): VNode {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 20_000);
    return () => clearInterval(timer);
  }, []);
  const date = new Date(at);
  const age = Date.now() - date.getTime();
  return (
    <time dateTime={date.toJSON()} title={date.toLocaleString()}>
      {age < 60_000 ? "just now" : `${durationInWords(age)} ago`}
    </time>
  );
}

/** The time of day, to the second. */
export function Clock({ at }: { at: string | number }): VNode {
  const date = new Date(at);
  return (
    <time dateTime={date.toJSON()} title={date.toJSON()}>
      {date.toTimeString().slice(0, 8)}
    </time>
  );
}
