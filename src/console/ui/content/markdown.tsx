import { Lexer, type Token } from "marked";
import type { ComponentChild, JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { elementOf } from "./markdown-elements.tsx";
import { Source } from "./source.tsx";
import "./content.css";

/** Longer text is shown as it is. */
const MAX_LENGTH = 200_000;
/** While text grows, an unfinished block longer than this waits, as plain text, to be read at the next pause. */
const MAX_OPEN_BLOCK = 8_000;
const PAUSE_MS = 400;

interface Reading {
  /** The start of the text, whose blocks more text will not change. */
  readonly closedText: string;
  readonly closed: readonly Token[];
  readonly open: readonly Token[];
  readonly unread: string;
}

const NOTHING: Reading = { closedText: "", closed: [], open: [], unread: "" };

/** Reads only what follows the closed blocks of `earlier`, so a chunk costs the same however much came before it. */
function read(text: string, earlier: Reading): Reading {
  const start = text.startsWith(earlier.closedText) ? earlier : NOTHING;
  const rest = text.slice(start.closedText.length);
  const unread = { ...start, open: [], unread: rest };
  const isStuck = start !== NOTHING && rest.length > MAX_OPEN_BLOCK && !rest.includes("\n\n", MAX_OPEN_BLOCK);
  if (isStuck || text.length > MAX_LENGTH) return unread;
  try {
    const tokens = Lexer.lex(rest, { gfm: true, breaks: true });
    const open = tokens.slice(-2);
    const closedText = text.slice(0, text.length - open.reduce((sum, { raw }) => sum + raw.length, 0));
    return { closedText, closed: [...start.closed, ...tokens.slice(0, -2)], open, unread: "" };
  } catch {
    // The lexer recurses, and thousands of nested quotes overflow its stack.
    return unread;
  }
}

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
  last.current = useMemo(() => read(text.replace(/\r\n?/g, "\n"), isPaused ? NOTHING : last.current), [text, isPaused]);

  const { closed, open, unread } = last.current;
  const blocks = [...closed, ...open].filter(({ type }) => type !== "space");
  const definitions = blocks.filter(({ type }) => type === "def").length;
  return (
    <div class="markdown">
      {blocks.map((token, index) => (
        <Block key={index} token={token} definitions={definitions} />
      ))}
      {unread && <Source text={unread} prose />}
    </div>
  );
}
