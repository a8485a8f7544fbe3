import type { Token } from "marked";
import type { ComponentChild, JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { elementOf } from "./markdown-elements.tsx";
import { NOTHING, readMarkdown } from "./markdown-reading.ts";
import { Source } from "./source.tsx";
import "./content.css";

const PAUSE_MS = 400;

function Block({ token, definitions }: { token: Token; definitions: number }): ComponentChild {
  return useMemo(() => elementOf(token), [token.raw, definitions]);
}

/** An agent's text as Markdown. It may grow at any rate. */
export function Markdown({ text }: { text: string }): JSX.Element {
  const [paused, setPaused] = useState(text);
  useEffect(() => {
    const timer = setTimeout(setPaused, PAUSE_MS, text);
    return () => clearTimeout(timer);
  }, [text]);
  const last = useRef(NOTHING);
  const isPaused = paused === text;
  const lines = text.replace(/\r\n?/g, "\n");
  last.current = useMemo(() => readMarkdown(lines, isPaused ? NOTHING : last.current), [text, isPaused]);

  const { closed, open } = last.current;
  const unread = lines.slice(last.current.text.length);
  const blocks = [...closed, ...open].filter(({ type }) => type !== "space");
  const definitions = blocks.filter(({ type }) => type === "def").length;
  return (
    <div class="markdown" aria-busy={!isPaused}>
      {blocks.map((token, index) => (
        <Block key={index} token={token} definitions={definitions} />
      ))}
      {unread && <Source text={unread} prose />}
    </div>
  );
}
