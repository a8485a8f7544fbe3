/** A character such as an emoji takes two UTF-16 code units. Cut in two, it does not survive UTF-8. */
import type { Part } from "./schema.ts";

function endsInHighSurrogate(text: string): boolean {
  return (text.charCodeAt(text.length - 1) & 0xfc00) === 0xd800;
}

/** Moves the first half of a character from the end of one text part to the start of the next. */
export class SurrogateBuffer {
  #held = "";

  /** The parts of the next chunk, with whole characters. Text may come out empty. */
  push(parts: Part[]): Part[] {
    if (!this.#held && !parts.some(({ text }) => text && endsInHighSurrogate(text))) return parts;
    return parts.flatMap((part) => {
      if (part.text === undefined) return [...this.flush(), part];
      const text = this.#held + part.text;
      this.#held = endsInHighSurrogate(text) ? text.slice(-1) : "";
      return { ...part, text: this.#held ? text.slice(0, -1) : text };
    });
  }

  /** The half whose other half never came, if there is one. */
  flush(): Part[] {
    const text = this.#held;
    this.#held = "";
    return text ? [{ text }] : [];
  }
}

/** The same parts, with no character cut between two of them. */
export function wholeCharacters(parts: readonly Part[]): Part[] {
  const whole = [...parts];
  for (let index = 1; index < whole.length; index++) {
    const [before, part] = [whole[index - 1], whole[index]];
    if (!before?.text || part?.text === undefined || !endsInHighSurrogate(before.text)) continue;
    whole[index - 1] = { ...before, text: before.text.slice(0, -1) };
    whole[index] = { ...part, text: before.text.slice(-1) + part.text };
  }
  return whole;
}

/** The start of `text`: at most `length` code units, and never half a character. */
export function truncate(text: string, length: number): string {
  const start = text.slice(0, length);
  return text.length > length && endsInHighSurrogate(start) ? start.slice(0, -1) : start;
}

/** In NFKD, with at most 30 marks on a letter, as UAX #15 allows. Putting a run of marks in order takes quadratic time. */
export function decomposed(text: string): string {
  return text.replace(/[\p{M}\uff9e\uff9f]{31,}/gu, (marks) => marks.slice(0, 30)).normalize("NFKD");
}
