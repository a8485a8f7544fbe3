import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Part } from "../../../client/index.ts";
import { accepts, groupChunks, mediaTypeOf, tagOf } from "../../../protocol/index.ts";
import { FileView } from "./file.tsx";
import { Markdown } from "./markdown.tsx";
import { JsonView, Source } from "./source.tsx";

const PAGE = 50;

type Group = [Part, ...Part[]];

function GroupView({ group }: { group: Group }): JSX.Element {
  const [first] = group;
  if (first.data !== undefined) {
    const aside =
      (tagOf(first, "input_schema") && "Schema of the answer") ??
      (tagOf(first, "validation_error") && "Why the answer was refused");
    if (!aside) return <JsonView value={first.data} />;
    return (
      <details class="part-aside">
        <summary>{aside}</summary>
        <JsonView value={first.data} />
      </details>
    );
  }
  if (first.text === undefined || first.filename) return <FileView chunks={group} />;
  const text = group.map((part) => part.text).join("");
  return accepts(["text/plain", "text/markdown"], mediaTypeOf(first)) ? (
    <Markdown text={text} />
  ) : (
    <Source text={text} />
  );
}

/**
 * The parts of a message or, with `chunked`, of an artifact, whose parts are chunks of one text or file.
 * Whatever they hold, no script runs and nothing is fetched.
 */
export function Parts({ parts, chunked = false }: { parts: readonly Part[]; chunked?: boolean }): JSX.Element {
  const [shown, setShown] = useState(PAGE);
  const groups = chunked ? groupChunks(parts) : parts.map((part): Group => [part]);
  return (
    <div class="parts">
      {groups.slice(0, shown).map((group, index) => (
        <GroupView key={index} group={group} />
      ))}
      {groups.length > shown && (
        <button type="button" class="button small" onClick={() => setShown(shown + PAGE)}>
          Show more ({(groups.length - shown).toLocaleString("en")} parts left)
        </button>
      )}
    </div>
  );
}
