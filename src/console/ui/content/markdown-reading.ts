/** Markdown as tokens, at a cost that the text cannot choose. */
import { Lexer, type Token } from "marked";

/** Text past these bounds is shown as it is. */
const MAX_LENGTH = 200_000;
const MAX_LINES = 4_000;
const MAX_CELLS = 100_000;
const MAX_SEARCH = 20_000_000;
/** While text grows, what follows an unfinished block of this length waits, as plain text, for the next pause. */
const MAX_OPEN_LENGTH = 4_000;

interface ParsedMarkdown {
  readonly text: string;
  /** The blocks that more text will not change, and the length of the text that made them. */
  readonly closed: readonly Token[];
  readonly closedLength: number;
  readonly open: readonly Token[];
}

export const NOTHING: ParsedMarkdown = { text: "", closed: [], closedLength: 0, open: [] };

/** A table's short rows are filled up to its header, so a small text can make millions of cells. */
function isTooLarge(text: string): boolean {
  if (text.length > MAX_LENGTH) return true;
  const lines = text.split("\n");
  return lines.length > MAX_LINES || lines.some((line) => line.split("|").length * lines.length > MAX_CELLS);
}

/** From each mark that may open emphasis, the lexer searches the rest of the paragraph for one that closes it. */
class BoundedLexer extends Lexer {
  #searched = 0;

  override inlineTokens(source: string, tokens?: Token[]): Token[] {
    this.#searched += source.length * (source.match(/[*_~]/g)?.length ?? 0);
    if (this.#searched > MAX_SEARCH) throw new RangeError("The text has too many marks of emphasis");
    return super.inlineTokens(source, tokens);
  }
}

/** Reads as much of `text` as is cheap. The lexer sees only what follows the closed blocks of `earlier`. */
export function readMarkdown(text: string, earlier: ParsedMarkdown): ParsedMarkdown {
  const start = text.startsWith(earlier.text) ? earlier : NOTHING;
  if (start.text.length - start.closedLength > MAX_OPEN_LENGTH || isTooLarge(text)) return start;
  try {
    const tokens = new BoundedLexer({ gfm: true, breaks: true }).lex(text.slice(start.closedLength));
    const open = tokens.slice(-2);
    const closedLength = text.length - open.reduce((sum, { raw }) => sum + raw.length, 0);
    return { text, closed: [...start.closed, ...tokens.slice(0, -2)], closedLength, open };
  } catch {
    // The lexer gave up, or thousands of nested quotes overflowed its stack.
    return start;
  }
}
