const WIDE =
  /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60\u{20000}-\u{3fffd}]/gu;
const TAB = 8;

function widthOf(text: string): number {
  return [...text.replace(/[\p{M}\p{Cf}]/gu, "").replace(WIDE, "  ")].length;
}

/**
 * Breaks lines between words, holding nothing back: a word that outgrows its line is erased and moved to the next.
 * One that fits on no line, such as a URL, is left to the terminal, so that it can be copied whole.
 */
export class WordWrap {
  #column = 0;
  /** The word being written, while it could still be moved. */
  #word: string | undefined = "";

  /** What to write for `text`, which has no control characters but tabs and line feeds. */
  next(text: string, columns: number): string {
    return text.replace(/[ \t\n]|[^ \t\n]+/g, (piece) =>
      /^[ \t\n]/.test(piece) ? this.#gap(piece, columns) : this.#letters(piece, columns),
    );
  }

  #gap(gap: string, columns: number): string {
    const isFull = this.#column >= columns - 1;
    this.#word = "";
    if (gap === "\n") this.#column = 0;
    else if (isFull) return "";
    else this.#column += gap === "\t" ? TAB - (this.#column % TAB) : 1;
    return gap;
  }

  #letters(letters: string, columns: number): string {
    // The last column stays empty, since terminals differ on where the cursor is once it is filled.
    const room = columns - 1;
    const written = this.#word;
    const word = (written ?? "") + letters;
    const fits = written !== undefined && widthOf(word) <= room;
    const breaks = fits ? this.#column + widthOf(letters) > room : written === "" && this.#column >= room;
    this.#word = fits ? word : undefined;
    const end = breaks ? widthOf(word) : this.#column + widthOf(letters);
    this.#column = end && ((end - 1) % columns) + 1;
    if (!breaks) return letters;
    return `${written ? `\x1b[${widthOf(written)}D\x1b[K` : ""}\n${word}`;
  }
}
