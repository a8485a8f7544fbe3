/** The error envelope and the exit codes of the A2A command-line specification (§11.4, §11.6, appendices B and D). */
import { inspect } from "node:util";
import { note, oneLine, print, redacted } from "./output/terminal.ts";

const EXIT_CODES = {
  INTERNAL: 1,
  CARD_INVALID: 1,
  USAGE: 2,
  CARD_NOT_FOUND: 3,
  UNREACHABLE: 3,
  CREDENTIALS_MISSING: 4,
  AUTH_FAILED: 4,
  TIMEOUT: 5,
} as const;

interface CliErrorOptions {
  /** What to do next. */
  hint?: string;
  /** For an error of the protocol: its name, which replaces ours, and its code on the binding in use. */
  protocol?: { name: string; code: string | number | null };
  cause?: unknown;
}

/** Why a command could not do its job. A task that fails is a result, and never this. */
export class CliError extends Error {
  readonly kind: keyof typeof EXIT_CODES;
  readonly protocol: CliErrorOptions["protocol"];
  hint: string | undefined;

  constructor(kind: CliError["kind"], message: string, { hint, protocol, cause }: CliErrorOptions = {}) {
    super(message, { cause });
    this.kind = kind;
    this.hint = hint;
    this.protocol = protocol;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Gives what `read` makes of the user's input. Whatever it throws is a usage error, with `what` before it. */
export function orUsageError<T>(what: string, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    throw new CliError("USAGE", `${what}: ${messageOf(cause)}`, { cause });
  }
}

/** Throws what the library threw, as a usage error if that is how it refuses an option. */
export function throwUsageError(cause: unknown): never {
  if (cause instanceof TypeError || cause instanceof RangeError) throw new CliError("USAGE", cause.message, { cause });
  throw cause;
}

/** How errors are to be shown, once the settings are known. */
export const errorFormat: { json?: boolean; debug?: boolean } = {};

/** Prints an error, and gives the exit code. */
export function report(error: unknown, { json, debug }: { json: boolean; debug: boolean }): number {
  const failure = error instanceof CliError ? error : new CliError("INTERNAL", messageOf(error), { cause: error });
  const { kind, protocol, cause } = failure;
  const code = protocol?.name ?? `A2ACLI_ERR_${kind}`;
  const message = redacted(failure.message);
  const hint = failure.hint === undefined ? null : redacted(failure.hint);
  if (debug && cause !== undefined) note(inspect(cause, { maxStringLength: null }));
  if (json) print(`${JSON.stringify({ error: { code, message, hint, a2aCode: protocol?.code ?? null } })}\n`);
  else {
    // Only a field starts a line, whatever an agent put in its message.
    note(`Error: ${message.replaceAll("\n", "\n  ")}`);
    if (kind !== "INTERNAL" || protocol) note(`Code: ${code}`);
    if (hint) note(`Hint: ${oneLine(hint)}`);
  }
  return EXIT_CODES[kind];
}
