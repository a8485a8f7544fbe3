import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";

/** The folder of the running program. A tool in node_modules, such as a test runner, stands for the working directory. */
export function programFolder(): string {
  const script = process.argv[1];
  return script && !script.split(sep).includes("node_modules") ? dirname(resolve(script)) : process.cwd();
}

export function packageRoot(folder: string): string | undefined {
  if (existsSync(join(folder, "package.json"))) return folder;
  return dirname(folder) === folder ? undefined : packageRoot(dirname(folder));
}

/** SQLite under `.holdfast/` at the root of the package that `folder` is in, wherever the process was started. */
export function defaultStore(folder: string, file = "tasks.db"): string {
  const home = join(packageRoot(folder) ?? folder, ".holdfast");
  const ignore = join(home, ".gitignore");
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    // On a full disk, writing it again would leave it empty, and the tasks open to a commit.
    if (!statSync(ignore, { throwIfNoEntry: false })?.size) writeFileSync(ignore, "*\n");
  } catch (cause) {
    throw new Error(
      `Cannot keep tasks in ${home} (${(cause as Error).message}). Give a store, such as sqlite:/a/writable/path.db.`,
      { cause },
    );
  }
  return `sqlite:${join(home, file)}`;
}
