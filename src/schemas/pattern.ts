/**
 * JavaScript's regular expressions without backtracking. Each piece maps all the places where it may begin to all those
 * where it may end, so no place is tried once for every way to reach it. The engine of the runtime only ever sees one
 * character, class or anchor, which keeps their meaning exact. RE2 would not do: Zod's formats need lookahead.
 */
import type { StepBudget } from "./budget.ts";

type Piece = (text: string, starts: readonly number[]) => readonly number[];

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

function everyPlace(text: string): number[] {
  const places = [0];
  let place = 0;
  for (const character of text) {
    place += character.length;
    places.push(place);
  }
  return places;
}

/** @throws for bad syntax, and for a backreference or a modifier, which no such matcher can follow. */
export function boundedPattern(source: string, budget: StepBudget): { test(text: string): boolean } {
  budget.spend(source.length + 200 * source.split(/\\p/i).length);
  const flags = `${flagsFor(source)}y`;
  const tokens = (source.match(TOKEN) ?? []).reverse();

  function run(piece: Piece, text: string, starts: readonly number[]): readonly number[] {
    budget.spend(1 + starts.length);
    return starts.length > 0 ? piece(text, starts) : starts;
  }

  function alternatives(): Piece {
    const branches: Piece[][] = [[]];
    for (let token = tokens.pop(); token !== undefined && token !== ")"; token = tokens.pop()) {
      if (token === "|") branches.push([]);
      else branches.at(-1)?.push(quantified(token.startsWith("(") ? group(token) : atom(token)));
    }
    return (text, starts) => {
      budget.spend(branches.length * starts.length);
      const ends = branches.map((pieces) => pieces.reduce((places, piece) => run(piece, text, places), starts));
      return ends.length === 1 && ends[0] ? ends[0] : [...new Set(ends.flat())];
    };
  }

  function atom(token: string): Piece {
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

  function group(opening: string): Piece {
    if (/^\(\?[^:=!<]/.test(opening)) throw new TypeError("a pattern has a modifier");
    const inner = alternatives();
    if (!/[=!]$/.test(opening)) return inner;
    const isWanted = opening.endsWith("=");
    if (!opening.includes("<"))
      return (text, starts) => starts.filter((start) => run(inner, text, [start]).length > 0 === isWanted);
    return (text, starts) => {
      const ends = new Set(run(inner, text, everyPlace(text)));
      return starts.filter((start) => ends.has(start) === isWanted);
    };
  }

  function quantified(piece: Piece): Piece {
    const found = QUANTIFIER.exec(tokens.at(-1) ?? "");
    if (!found) return piece;
    tokens.pop();
    const [, sign, from, comma, to] = found;
    const least = Number(from ?? sign === "+");
    const most = sign === "?" ? 1 : sign || comma ? Number(to || Number.POSITIVE_INFINITY) : least;
    return (text, starts) => {
      let fresh = starts;
      for (let count = 0; count < least && fresh.length > 0; count++) fresh = run(piece, text, fresh);
      const reached = new Set(fresh);
      for (let count = least; count < most && fresh.length > 0; count++) {
        fresh = run(piece, text, fresh).filter((place) => !reached.has(place));
        budget.spend(2 * fresh.length);
        for (const place of fresh) reached.add(place);
      }
      return [...reached];
    };
  }

  const whole = alternatives();
  return {
    test(text) {
      budget.spend(text.length);
      return run(whole, text, everyPlace(text)).length > 0;
    },
  };
}
