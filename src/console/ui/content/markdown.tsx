import { Lexer, type Token } from "marked";
import type { ComponentChild, JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { elementOf } from "./markdown-elements.tsx";
import { Source } from "./source.tsx";
import "./content.css";

/** Text past these bounds is shown as it is. */
const MAX_LENGTH = 200_000;
const MAX_LINES = 4_000;
const MAX_CELLS = 100_000;
/** While text grows, what follows an unfinished block of this length waits, as plain text, for the next pause. */
const MAX_OPEN_LENGTH = 4_000;
const PAUSE_MS = 400;

interface Reading {
  readonly text: string;
  /** The blocks that more text will not change, and the length of the text that made them. */
  readonly closed: readonly Token[];
  readonly closedLength: number;
  readonly open: readonly Token[];
}

const NOTHING: Reading = { text: "", closed: [], closedLength: 0, open: [] };

/** A table's short rows are filled up to its header, so a small text can make millions of cells. */
function isTooLarge(text: string): boolean {
  if (text.length > MAX_LENGTH) return true;
  const lines = text.split("\n");
  return lines.length > MAX_LINES || lines.some((line) => line.split("|").length * lines.length > MAX_CELLS);
}

/** Reads as much of `text` as is cheap. The lexer sees only what follows the closed blocks of `earlier`. */
function read(text: string, earlier: Reading): Reading {
  const start = text.startsWith(earlier.text) ? earlier : NOTHING;
  if (start.text.length - start.closedLength > MAX_OPEN_LENGTH || isTooLarge(text)) return start;
  try {
    const tokens = Lexer.lex(text.slice(start.closedLength), { gfm: true, breaks: true });
    const open = tokens.slice(-2);
    const closedLength = text.length - open.reduce((sum, { raw }) => sum + raw.length, 0);
    return { text, closed: [...start.closed, ...tokens.slice(0, -2)], closedLength, open };
  } catch {
    // The lexer recurses, and thousands of nested quotes overflow its stack.
    return start;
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
  const lines = text.replace(/\r\n?/g, "\n");
  last.current = useMemo(() => read(lines, isPaused ? NOTHING : last.current), [text, isPaused]);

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
