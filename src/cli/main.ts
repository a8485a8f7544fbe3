#!/usr/bin/env node
import { parseArgs } from "node:util";
import { CommanderError } from "commander";
import { CliError, errorFormat, report } from "./errors.ts";
import { exitOnClosedOutput, flushed } from "./output/terminal.ts";
import { createProgram } from "./program.ts";
import { stopTelemetry } from "./telemetry/start.ts";

async function run(args: string[]): Promise<number> {
  try {
    await createProgram().parseAsync(args, { from: "user" });
    return Number(process.exitCode ?? 0);
  } catch (error) {
    if (!(error instanceof CommanderError)) return fail(error, args);
    if (error.exitCode === 0) return 0;
    // Without a command, the help has been shown and says it all.
    if (error.code === "commander.help") return 2;
    const message = error.message
      .replace(/^error: (.)/, (_, first: string) => first.toUpperCase())
      // The value of a mistyped flag may be a secret.
      .replace(/^(Unknown option '[^=']*)=.*'/s, "$1'");
    return fail(new CliError("USAGE", message, { hint: "Add --help for the options and an example." }), args);
  }
}

/** Reads the form of output leniently, because even a command line that was refused gets its error in that form. */
function fail(error: unknown, args: string[]): number {
  const { values } = parseArgs({ args, strict: false, options: { output: { type: "string", short: "o" } } });
  const json = String(values.output ?? process.env.A2ACLI_OUTPUT).toLowerCase() === "json";
  return report(error, { json, debug: values.debug === true, ...errorFormat });
}

exitOnClosedOutput();
const words = process.argv.slice(2);
// Commander's own `help` stops at the first level, and would not find `help task get`.
const status = await run(words[0] === "help" ? [...words.slice(1), "--help"] : words);
process.exitCode = status;
await stopTelemetry(status);
await flushed();
// An agent's file may have left timers or connections of its own.
process.exit();
