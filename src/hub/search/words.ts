/**
 * Text as both databases index it. Words are cut here and reach them as plain ASCII, so no query can hold an operator,
 * and no result depends on a database's locale. Stemming is theirs.
 */
import { decomposed } from "../../protocol/index.ts";

/** Scripts that have no spaces between words, or that glue endings to them. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}`;
const RUNS = new RegExp(String.raw`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\p{L}\p{N}\p{M}])+`, "gu");
const WORD_LENGTH = 40;
/** A longer query is searched by its first words. */
const QUERY_WORDS = 64;
const STOP_WORDS = new Set(
  "a an and any are as at be by can do does for from i in is me my of on or please s some that the this to who with".split(
    " ",
  ),
);

function runsOf(text: string): Iterable<RegExpMatchArray> {
  return decomposed(text)
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .matchAll(RUNS);
}

function pairsOf(characters: readonly string[]): string[] {
  return characters.slice(1).map((second, index) => characters[index] + second);
}

/** Any other word is spelled in hex. It ends in a digit, so that no stemmer shortens it. */
function ascii(word: string): string {
  const short = word.toLowerCase().slice(0, WORD_LENGTH);
  return /^[a-z\d]+$/.test(short) ? short : `u${Buffer.from(short).toString("hex")}0`;
}

/** `getWeather` is also found by each of its halves, and unspaced text by each character and each pair. */
export function indexedText(text: string): string {
  const runs = new Map<string, string | undefined>();
  for (const [run, unspaced] of runsOf(text)) runs.set(run, unspaced);
  const words = [...runs].flatMap(([run, unspaced]) =>
    unspaced ? [...run, ...pairsOf([...run])] : [run, ...run.split(/(?<=\p{Ll})(?=\p{Lu})/u)],
  );
  return [...new Set(words.map(ascii))].join(" ");
}

export function queryWords(text: string): string[] {
  const cut = [...runsOf(text)].flatMap(([run, unspaced]) =>
    unspaced && [...run].length > 1 ? pairsOf([...run]) : run,
  );
  const words = [...new Set(cut.map(ascii))];
  const significant = words.filter((word) => !STOP_WORDS.has(word));
  return (significant.length > 0 ? significant : words).slice(0, QUERY_WORDS);
}
