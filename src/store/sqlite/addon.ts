import { createRequire } from "node:module";
import Database from "better-sqlite3";

/** @throws If the native part of better-sqlite3 cannot run on this Node, with the command that mends it. */
export function checkAddon(): void {
  const { version }: { version: string } = createRequire(import.meta.url)("better-sqlite3/package.json");
  // 13 is built for Node-API 10, and without that it kills the process. A lockfile from a newer Node brings it here.
  if (Number.parseInt(version, 10) >= 13 && Number(process.versions.napi) < 10) {
    throw new Error(
      `Cannot use SQLite: better-sqlite3 ${version} needs Node 22.14 or later, and this is ${process.versions.node}. ` +
        "Upgrade Node, or run: npm install better-sqlite3@12",
    );
  }
  try {
    new Database(":memory:").close();
  } catch (cause) {
    throw new Error(
      `Cannot use SQLite: better-sqlite3 was not built for Node ${process.versions.node} on this machine. ` +
        "Allow its install script, and run: npm rebuild better-sqlite3",
      { cause },
    );
  }
}
