import type { ComponentChild, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { truncate } from "../../../protocol/index.ts";
import "./content.css";

const PAGE = 250_000;
const MAX_COLOURED = 50_000;
/** Whole lines, laid out as one block, so that growing text costs only its last run. */
const RUN = /.{1,2000}[^\n]*\n?/gsu;
const JSON_TOKEN = /("(?:[^"\\]|\\.)*":?|-?\d[\d.e+-]*|true|false|null)/;

/** Text as it is. Of a very long one, a page at a time. */
export function Source({ text, prose }: { text: string; prose?: boolean }): JSX.Element {
  const [shown, setShown] = useState(PAGE);
  return (
    <>
      <pre class={prose ? "runs plain-text" : "runs source"}>
        {truncate(text, shown)
          .match(RUN)
          ?.map((run, index) => (
            <span key={index}>{run}</span>
          ))}
      </pre>
      {text.length > shown && (
        <button type="button" class="button small" onClick={() => setShown(shown + PAGE)}>
          Show more ({(text.length - shown).toLocaleString("en")} characters left)
        </button>
      )}
    </>
  );
}

function colour(piece: string, index: number): ComponentChild {
  if (index % 2 === 0) return piece;
  const kind = piece.endsWith(":") ? "key" : piece.startsWith('"') ? "string" : "literal";
  return <span class={`json-${kind}`}>{piece}</span>;
}

/** A JSON value, indented and coloured. */
export function JsonView({ value }: { value: unknown }): JSX.Element {
  return useMemo(() => {
    const text = JSON.stringify(value, null, 2) ?? "";
    if (text.length > MAX_COLOURED) return <Source text={text} />;
    return <pre class="source">{text.split(JSON_TOKEN).map(colour)}</pre>;
  }, [value]);
}
