import { createInterface, type Interface } from "node:readline";
import { Writable } from "node:stream";
import { escapeControls, oneLine } from "../output/terminal.ts";

/** Has the terminal mark where a paste begins and ends. */
const [MARK_PASTES, UNMARK_PASTES] = ["\x1b[?2004h", "\x1b[?2004l"];

/** Why a prompt got no line: Ctrl-C, or the end of input. */
export class PromptAborted extends Error {
  readonly isEnd: boolean;

  constructor(isEnd: boolean) {
    super("Nothing was typed");
    this.isEnd = isEnd;
  }
}

/** Lines from a terminal, with editing and history. What is typed between prompts stays unseen until the next one. */
export class Keyboard {
  /** Is told of Ctrl-C between prompts. */
  onInterrupt: () => void = () => {};
  readonly #closing = new AbortController();
  /** Aborts with a `PromptAborted` at the end of input. */
  readonly closed: AbortSignal = this.#closing.signal;
  readonly #lines: Interface;
  #ahead: string[] = [];
  /** The whole lines of a paste, which go with the line that Enter ends. */
  #pasted: string[] = [];
  #isPasting = false;
  #isMuted = false;
  #waiting: { resolve(line: string): void; reject(why: PromptAborted): void } | undefined;

  constructor() {
    const output = new Writable({
      write: (chunk, _, done) => {
        if (this.#waiting && !this.#isMuted) process.stdout.write(chunk);
        done();
      },
    });
    Object.defineProperty(output, "columns", { get: () => process.stdout.columns });
    process.stdout.on("resize", () => {
      if (!this.#waiting) return;
      // The terminal has wrapped the line anew, so readline must count its rows again before it moves up over them.
      this.#muted(() => this.#lines.prompt(true));
      this.#lines.prompt(true);
    });
    this.#lines = createInterface({ input: process.stdin, output, terminal: true, historySize: 200 });
    process.stdout.write(MARK_PASTES);
    process.stdin.on("keypress", (_, key: { name?: string }) => {
      if (key.name?.startsWith("paste-")) this.#isPasting = key.name === "paste-start";
    });
    this.#lines.on("line", (last) => {
      this.#pasted.push(last);
      if (this.#isPasting) return this.#lines.setPrompt("");
      const line = this.#pasted.splice(0).join("\n");
      if (this.#waiting) this.#waiting.resolve(line);
      else this.#ahead.push(line);
      this.#waiting = undefined;
    });
    this.#lines.on("SIGINT", () => {
      if (!this.#waiting) this.onInterrupt();
      else if (this.#lines.line || this.#pasted.length > 0) this.discardInput();
      else this.#giveUp();
    });
    this.#lines.on("SIGCONT", () => this.#lines.resume());
    this.#lines.on("close", () => {
      this.#closing.abort(new PromptAborted(true));
      process.stdout.write(UNMARK_PASTES);
      this.#giveUp();
    });
  }

  /** @throws PromptAborted */
  async ask(label: string): Promise<string> {
    const prompt = escapeControls(oneLine(label));
    const typed = this.#ahead.shift();
    if (typed !== undefined) {
      process.stdout.write(`${prompt}${escapeControls(typed)}\n`);
      return typed;
    }
    this.closed.throwIfAborted();
    // Readline redraws from as many rows up as its cursor was down, also in a line that was typed unseen. So it is
    // first made to draw, still unseen, with its cursor at the very start.
    this.#lines.setPrompt("");
    this.#lines.prompt();
    this.#lines.setPrompt(prompt);
    return new Promise((resolve, reject) => {
      this.#waiting = { resolve, reject };
      this.#lines.prompt();
      this.#press("end");
    });
  }

  /** Drops what has been typed and not yet taken. */
  discardInput(): void {
    this.#ahead = [];
    this.#pasted = [];
    if (this.closed.aborted) return;
    this.#press("end");
    this.#press("u", { ctrl: true });
  }

  close(): void {
    this.#lines.close();
  }

  #press(name: string, { ctrl = false } = {}): void {
    this.#lines.write(null, { name, ctrl });
  }

  #muted(draw: () => void): void {
    this.#isMuted = true;
    draw();
    this.#isMuted = false;
  }

  #giveUp(): void {
    if (this.#waiting) process.stdout.write("\n");
    this.#waiting?.reject(new PromptAborted(this.closed.aborted));
    this.#waiting = undefined;
  }
}
