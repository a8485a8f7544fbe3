/** Markdown's tokens as elements. No string here is ever read as HTML, and no element loads anything. */

import type { MarkedToken, Token, Tokens } from "marked";
import { type ComponentChild, h } from "preact";
import { truncate } from "../../../protocol/index.ts";
import { OutsideLink } from "./link.tsx";

const MAX_DEPTH = 24;

/** The parser is given one character reference at a time, so it never sees markup. */
function decodeEntities(text: string): string {
  const decode = (entity: string): string =>
    new DOMParser().parseFromString(`<pre>${entity}`, "text/html").body.textContent;
  return text.replace(/&#?\w{1,32};/g, decode);
}

export function elementOf(any: Token, depth = 0): ComponentChild {
  // Other tokens come only from extensions of the lexer, and it has none.
  const token = any as MarkedToken;
  if (depth > MAX_DEPTH) return token.raw;
  const within = (tokens: Token[]): ComponentChild[] => tokens.map((each) => elementOf(each, depth + 1));
  const row = (tag: "th" | "td", cells: Tokens.TableCell[]): ComponentChild => (
    <tr>{cells.map(({ align, tokens }) => h(tag, { class: align ? `align-${align}` : undefined }, within(tokens)))}</tr>
  );
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens ? within(token.tokens) : decodeEntities(token.text);
    case "escape":
      return token.text;
    case "paragraph":
      return <p>{within(token.tokens)}</p>;
    case "heading":
      // The page's own headings come first in the outline.
      return h(`h${Math.min(token.depth + 2, 6)}`, null, within(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, within(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <pre class="source">{token.text}</pre>;
    case "html":
      return token.block ? <pre class="source">{token.text.trimEnd()}</pre> : token.text;
    case "list":
      return token.ordered ? (
        <ol start={Number(token.start)}>{within(token.items)}</ol>
      ) : (
        <ul>{within(token.items)}</ul>
      );
    case "list_item":
      return <li>{within(token.tokens)}</li>;
    case "checkbox":
      return <input type="checkbox" checked={token.checked} disabled aria-label={token.checked ? "Done" : "To do"} />;
    case "link":
      return (
        <OutsideLink to={token.autolink ? token.href : decodeEntities(token.href)}>{within(token.tokens)}</OutsideLink>
      );
    case "image":
      return (
        <span class="remote-image">
          Image not loaded:{" "}
          <OutsideLink to={decodeEntities(token.href)}>{token.text || truncate(token.href, 80)}</OutsideLink>
        </span>
      );
    case "table":
      return (
        <div class="markdown-table">
          <table>
            <thead>{row("th", token.header)}</thead>
            <tbody>{token.rows.map((cells) => row("td", cells))}</tbody>
          </table>
        </div>
      );
  }
}
