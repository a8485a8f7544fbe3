import { spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { basename, dirname } from "node:path";
import { generateKey, publicKey } from "../../index.ts";
import { keepOutOfGit } from "../../toolkit/index.ts";
import { CliError, orUsageError } from "../errors.ts";
import { writeNewJson } from "../key-files.ts";
import { FieldPrinter } from "../output/field-printer.ts";
import { shellWord } from "../output/terminal.ts";

export async function generateKeyFiles(path: string, { alg }: { alg: "ES256" | "EdDSA" | "RS256" }): Promise<void> {
  const key = await generateKey(alg);
  const publicPath = `${path.replace(/\.json$/i, "")}.public.json`;
  // A file that is in the way may be anything, and is not ours to hide.
  if (!existsSync(path)) ignore(path);
  writeNewJson(path, key, 0o600);
  try {
    writeNewJson(publicPath, { keys: [publicKey(key)] });
  } catch (error) {
    rmSync(path);
    throw error;
  }
  const out = new FieldPrinter();
  out.field("Key id", key.kid);
  out.field("Private key", `${path} (keep it secret; .gitignore names it)`);
  out.field("Public key", publicPath);
  out.field("Try", `holdfast serve agent.ts --card-key ${shellWord(path)}`);
}

function ignore(path: string): void {
  // No rule hides a file that git already tracks, as when a key that was committed is replaced.
  const listing = ["--literal-pathspecs", "ls-files", "--error-unmatch", "--", basename(path)];
  if (spawnSync("git", listing, { cwd: dirname(path), stdio: "ignore" }).status === 0) {
    const hint = `Name another file, or first run: git rm --cached -- ${shellWord(path)}`;
    throw new CliError("USAGE", `Git tracks ${path}, so a key there would be committed`, { hint });
  }
  orUsageError(`Cannot write ${path}, and keep it out of git`, () => keepOutOfGit(path));
}
