import { oneLine, print } from "./terminal.ts";

/**
 * The text form of output (§11.2): `Label: value` lines, and blocks that end with an empty line. Every line of a block
 * is indented, so its content can neither end it nor pass for a field.
 */
export class FieldPrinter {
  #openBlock: string | undefined;

  /** Prints nothing for a value that is absent or empty. */
  field(label: string, value: string | undefined): void {
    if (!value) return;
    this.end();
    print(`${label}: ${oneLine(value)}\n`);
  }

  /** Adds to the open block if that has the same label, and otherwise starts one. */
  block(label: string, content: string): void {
    if (this.#openBlock !== label) {
      this.end();
      print(`${label}:\n  `);
      this.#openBlock = label;
    }
    print(content.replaceAll("\n", "\n  "));
  }

  json(label: string, value: unknown): void {
    if (value === undefined) return;
    this.block(label, JSON.stringify(value, null, 2));
    this.end();
  }

  /** Closes the open block, if there is one. */
  end(): void {
    if (this.#openBlock !== undefined) print("\n\n");
    this.#openBlock = undefined;
  }
}
