import { createInterface, type Interface } from "node:readline";
import { Writable } from "node:stream";
import { harmless, oneLine } from "../output/terminal.ts";

/** Has the terminal mark where a paste begins and ends. */
const [MARK_PASTES, UNMARK_PASTES] = ["\x1b[?2004h", "\x1b[?2004l"];

/** Why a prompt got no line: Ctrl-C, or the end of input. */
export class NoLine extends Error {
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
  /** Aborts with a `NoLine` at the end of input. */
  readonly closed: AbortSignal = this.#closing.signal;
  readonly #lines: Interface;
  #ahead: string[] = [];
  /** The whole lines of a paste, which go with the line that Enter ends. */
  #pasted: string[] = [];
  #isPasting = false;
  #waiting: { resolve(line: string): void; reject(why: NoLine): void } | undefined;

  constructor() {
    const output = new Writable({
      write: (chunk, _, done) => {
        if (this.#waiting) process.stdout.write(chunk);
        done();
      },
    });
    Object.defineProperty(output, "columns", { get: () => process.stdout.columns });
    process.stdout.on("resize", () => output.emit("resize"));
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
      else if (this.#lines.line || this.#pasted.length > 0) this.forget();
      else this.#giveUp();
    });
    this.#lines.on("SIGCONT", () => this.#lines.resume());
    this.#lines.on("close", () => {
      this.#closing.abort(new NoLine(true));
      process.stdout.write(UNMARK_PASTES);
      this.#giveUp();
    });
  }

  /** @throws NoLine */
  async ask(label: string): Promise<string> {
    const prompt = harmless(oneLine(label));
    const typed = this.#ahead.shift();
    if (typed !== undefined) {
      process.stdout.write(`${prompt}${harmless(typed)}\n`);
      return typed;
    }
    this.closed.throwIfAborted();
    this.#lines.setPrompt(prompt);
    // Unseen, a long line may have left readline thinking that it has rows above to redraw.
    Object.assign(this.#lines, { prevRows: 0 });
    return new Promise((resolve, reject) => {
      this.#waiting = { resolve, reject };
      this.#lines.prompt(true);
    });
  }

  /** Drops what has been typed and not yet taken. */
  forget(): void {
    this.#ahead = [];
    this.#pasted = [];
    if (this.closed.aborted) return;
    for (const name of ["e", "u"]) this.#lines.write(null, { ctrl: true, name });
  }

  close(): void {
    this.#lines.close();
  }

  #giveUp(): void {
    if (this.#waiting) process.stdout.write("\n");
    this.#waiting?.reject(new NoLine(this.closed.aborted));
    this.#waiting = undefined;
  }
}
