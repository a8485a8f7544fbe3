/** The `HOLDFAST_` variables in `.env` files. Each decides where tasks go or who gets in, so none is a stranger's to set. */
import { accessSync, constants } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Command } from "commander";
import { packageRoot } from "../../toolkit/index.ts";
import { CliError } from "../errors.ts";
import { shellWord } from "../output/terminal.ts";
import { envFiles, nearestEnvFile, readEnvFile } from "./env-files.ts";

/** Whoever can write a file between this module and the root of its package can already change what runs. */
function isBeside(file: string, module: string): boolean {
  const start = dirname(resolve(module));
  const root = packageRoot(start) ?? start;
  for (let folder = start; folder !== dirname(file); folder = dirname(folder)) if (folder === root) return false;
  return true;
}

function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

/**
 * Sets each variable that neither a flag nor the environment gives from the first file that has it.
 * @param modules The files of code that the command will run.
 */
export function applyServerVariables(command: Command, variables: readonly string[], modules: readonly string[]): void {
  const { config, store } = command.opts<{ config?: string; store?: string }>();
  // Read as a .env file it would set nothing, and a hub would start without its auth.
  if (config !== undefined && /\.([cm]?[jt]s|json)$/i.test(config))
    throw new CliError("USAGE", "--config takes a .env file", { hint: `Give ${shellWord(config)} without --config.` });

  // Like the default store, the project's own file does not depend on where the command is typed.
  const [module] = config ? [] : modules;
  const own = module && nearestEnvFile(dirname(resolve(module)));
  const files = [
    ...(own && isBeside(own, module) ? [{ path: own, isFound: true }] : []),
    ...envFiles(config || undefined),
  ];
  for (const { path, isFound } of files) {
    // A service manager may have read it for a user who cannot.
    if (isFound && store !== undefined && !isReadable(path)) continue;
    const values = readEnvFile(path, /^HOLDFAST_/i);
    for (const variable of variables) {
      const text = values[variable]?.trim();
      const option = command.options.find(({ envVar }) => envVar === variable)?.attributeName();
      if (!text || (option ? command.getOptionValue(option) : process.env[variable]) !== undefined) continue;
      if (isFound && !(modules.length > 0 && modules.every((module) => isBeside(path, module)))) {
        throw new CliError("USAGE", `${path} sets ${variable}, but may be someone else's file`, {
          hint: `If you trust it, add --config ${shellWord(path)}. Otherwise name another, or set ${variable} yourself.`,
        });
      }
      if (/\$\{|^(sqlite:)?\$[A-Z_]+\b/.test(text))
        throw new CliError("USAGE", `${variable} in ${path} names another variable, which is not expanded`, {
          hint: "Write the value itself, or set it in the environment.",
        });
      const value = text.replace(
        /^sqlite:(?:\/\/)?(?![/~:])(.+)$/is,
        (_, file) => `sqlite:${resolve(dirname(path), file)}`,
      );
      if (option) command.setOptionValueWithSource(option, value, path);
      else process.env[variable] = value;
    }
  }
}
