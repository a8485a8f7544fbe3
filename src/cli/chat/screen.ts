/** The chat's output. Only this file and word-wrap.ts write escape codes. Those in an agent's text are shown as text. */

import { styleText } from "node:util";
import { truncate } from "../../protocol/index.ts";
import { escapeControls } from "../output/terminal.ts";
import { WordWrap } from "./word-wrap.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME = 100;
/** How long a sentence must have stood still before progress may break it, in milliseconds. */
const IDLE_BEFORE_PROGRESS = 600;
const ERASE_LINE = "\r\x1b[K";
const [NO_WRAP, WRAP] = ["\x1b[?7l", "\x1b[?7h"];

type TextStyle = "dim" | "bold" | "red" | "yellow";

function styled(style: TextStyle | undefined, text: string): string {
  return style && process.stdout.hasColors() ? styleText(style, text) : text;
}

export class Screen {
  readonly #wrap = new WordWrap();
  #isMidLine = false;
  #wroteAt = 0;
  /** The end of a chunk that the next one may complete: half of a CRLF or of a character. */
  #held = "";
  #progress: { text: string; isNew: boolean } | undefined;
  #isProgressShown = false;
  #timer: NodeJS.Timeout | undefined;

  /** Goes on with the text that is being written. */
  append(chunk: string): void {
    const text = this.#held + chunk;
    this.#held = /[\r\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
    this.#write(text.slice(0, text.length - this.#held.length));
  }

  endLine(): void {
    this.#held = "";
    if (this.#isMidLine) this.#write("\n");
  }

  line(text: string, style?: TextStyle): void {
    this.endLine();
    this.#write(`${text.trimEnd()}\n`, style);
  }

  /** Shows what is happening, on one line that the next output replaces. */
  progress(text: string): void {
    this.#progress = { text: text.replace(/\s+/g, " ").trim(), isNew: this.#progress !== undefined };
    this.#timer ??= setInterval(() => this.#draw(), FRAME);
    this.#draw();
  }

  /** Leaves the cursor at the start of an empty line. */
  rest(): void {
    clearInterval(this.#timer);
    this.#timer = this.#progress = undefined;
    this.#erase();
    this.endLine();
  }

  #write(text: string, style?: TextStyle): void {
    if (!text) return;
    this.#erase();
    process.stdout.write(styled(style, this.#wrap.next(escapeControls(text), process.stdout.columns || 80)));
    this.#isMidLine = !text.endsWith("\n");
    this.#wroteAt = Date.now();
  }

  #erase(): void {
    if (this.#isProgressShown) process.stdout.write(ERASE_LINE);
    this.#isProgressShown = false;
  }

  #draw(): void {
    const progress = this.#progress;
    if (!progress || (this.#isMidLine && !(progress.isNew && Date.now() - this.#wroteAt > IDLE_BEFORE_PROGRESS)))
      return;
    this.endLine();
    progress.isNew = false;
    const room = (process.stdout.columns || 80) - 3;
    const whole = escapeControls(progress.text);
    const text = whole.length > room ? `${truncate(whole, room - 1)}…` : whole;
    const frame = SPINNER[Math.floor(Date.now() / FRAME) % SPINNER.length];
    // Wide characters may still not fit, and a line that wrapped could not be erased.
    process.stdout.write(`${ERASE_LINE}${NO_WRAP}${styled("dim", `${frame} ${text}`)}${WRAP}`);
    this.#isProgressShown = true;
  }
}
