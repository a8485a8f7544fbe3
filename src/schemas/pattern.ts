/**
 * JavaScript's regular expressions without backtracking. Each piece maps all the positions where it may begin to all those
 * where it may end, so no position is tried once for every way to reach it. The engine of the runtime only ever sees one
 * character, class or anchor, which keeps their meaning exact. RE2 would not do: Zod's formats need lookahead.
 */
import type { StepBudget } from "./budget.ts";

type Matcher = (text: string, starts: readonly number[]) => readonly number[];

const ESCAPE = String.raw`\\(?:ud[89ab]\w\w\\ud[c-f]\w\w|uD[89AB]\w\w\\uD[C-F]\w\w|u[\da-fA-F]{4}|x[\da-fA-F]{2}|c[a-zA-Z]|[pPu]\{[\w=]+\}|.)`;
const TOKEN = new RegExp(
  String.raw`${ESCAPE}|\[(?:\\.|[^\]\\])*\]|\((?:\?(?:<?[=!]|<[^>]+>|.))?|(?:[*+?]|\{\d+(?:,\d*)?\})\??|.`,
  "gsu",
);
const QUANTIFIER = /^(?:([*+?])|\{(\d+)(,?)(\d*)\})\??$/;

/** Patterns written for other languages often have escapes, such as `\_`, that only the older syntax takes. */
function flagsFor(source: string): string {
  try {
    return new RegExp(source, "u").flags;
  } catch {
    return new RegExp(source).flags;
  }
}

/** How often a match of `QUANTIFIER` lets its piece repeat. */
function boundsOf([, sign, from, comma, to]: RegExpExecArray): { least: number; most: number } {
  if (sign) return { least: sign === "+" ? 1 : 0, most: sign === "?" ? 1 : Number.POSITIVE_INFINITY };
  const least = Number(from);
  if (!comma) return { least, most: least };
  return { least, most: to ? Number(to) : Number.POSITIVE_INFINITY };
}

function everyPosition(text: string): number[] {
  const positions = [0];
  let position = 0;
  for (const character of text) {
    position += character.length;
    positions.push(position);
  }
  return positions;
}

/** @throws for bad syntax, and for a backreference or a modifier, which no such matcher can follow. */
export function boundedPattern(source: string, budget: StepBudget): { test(text: string): boolean } {
  budget.spend(source.length + 200 * source.split(/\\p/i).length);
  const flags = `${flagsFor(source)}y`;
  const tokens = (source.match(TOKEN) ?? []).reverse();

  function run(piece: Matcher, text: string, starts: readonly number[]): readonly number[] {
    budget.spend(1 + starts.length);
    return starts.length > 0 ? piece(text, starts) : starts;
  }

  function alternatives(): Matcher {
    const branches: Matcher[][] = [[]];
    for (let token = tokens.pop(); token !== undefined && token !== ")"; token = tokens.pop()) {
      if (token === "|") branches.push([]);
      else branches.at(-1)?.push(quantified(token.startsWith("(") ? group(token) : atom(token)));
    }
    return (text, starts) => {
      budget.spend(branches.length * starts.length);
      const ends = branches.map((pieces) => pieces.reduce((positions, piece) => run(piece, text, positions), starts));
      return ends.length === 1 && ends[0] ? ends[0] : [...new Set(ends.flat())];
    };
  }

  function atom(token: string): Matcher {
    if (/^\\[1-9k]/.test(token)) throw new TypeError("a pattern has a backreference");
    const native = new RegExp(token, flags);
    return (text, starts) => {
      budget.spend((token.length >> 6) * starts.length);
      const ends: number[] = [];
      for (const start of starts) {
        native.lastIndex = start;
        if (native.test(text)) ends.push(native.lastIndex);
      }
      return ends;
    };
  }

  function group(opening: string): Matcher {
    if (/^\(\?[^:=!<]/.test(opening)) throw new TypeError("a pattern has a modifier");
    const inner = alternatives();
    if (!/[=!]$/.test(opening)) return inner;
    const isWanted = opening.endsWith("=");
    if (!opening.includes("<"))
      return (text, starts) => starts.filter((start) => run(inner, text, [start]).length > 0 === isWanted);
    return (text, starts) => {
      const ends = new Set(run(inner, text, everyPosition(text)));
      return starts.filter((start) => ends.has(start) === isWanted);
    };
  }

  function quantified(piece: Matcher): Matcher {
    const found = QUANTIFIER.exec(tokens.at(-1) ?? "");
    if (!found) return piece;
    tokens.pop();
    const { least, most } = boundsOf(found);
    return (text, starts) => {
      let frontier = starts;
      for (let count = 0; count < least && frontier.length > 0; count++) frontier = run(piece, text, frontier);
      const reached = new Set(frontier);
      for (let count = least; count < most && frontier.length > 0; count++) {
        frontier = run(piece, text, frontier).filter((position) => !reached.has(position));
        budget.spend(2 * frontier.length);
        for (const position of frontier) reached.add(position);
      }
      return [...reached];
    };
  }

  const whole = alternatives();
  return {
    test(text) {
      budget.spend(text.length);
      return run(whole, text, everyPosition(text)).length > 0;
    },
  };
}
