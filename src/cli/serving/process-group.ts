/** A shell command, with everything that it starts. */
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";

/** Milliseconds from SIGTERM to SIGKILL, and from a program's exit to the end of what it left running. */
const GRACE = 1000;

interface Program {
  readonly child: ChildProcessWithoutNullStreams;
  /** Gives how it failed, such as "exited with status 2", or `undefined` if it did not. */
  readonly exited: Promise<string | undefined>;
  /** Ends the whole group. */
  end(): void;
}

const groups = new Set<number>();
process.on("exit", () => {
  for (const group of groups) signal(group, "SIGKILL");
});

// A terminal that closes signals this process alone, which would end without its exit listeners.
process.on("SIGHUP", () => process.exit(129));

/** Gives whether any of the group was left. */
function signal(group: number, name: NodeJS.Signals): boolean {
  try {
    return process.kill(-group, name);
  } catch {
    return false;
  }
}

export function startProgram(command: string): Program {
  // Our own variables hold the passwords of the store and the broker, and the hub's token.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("HOLDFAST_")));
  const child = spawn("/bin/sh", ["-c", command], { detached: true, env });
  const group = child.pid;
  if (group !== undefined) groups.add(group);
  let isEnding = false;

  function end(): void {
    if (isEnding || group === undefined) return;
    isEnding = true;
    if (!signal(group, "SIGTERM")) return void groups.delete(group);
    setTimeout(() => {
      signal(group, "SIGKILL");
      groups.delete(group);
    }, GRACE);
  }
  // What it left in the background would hold its output open.
  child.on("exit", () => setTimeout(end, GRACE));
  const exited = new Promise<string | undefined>((resolve) => {
    child.on("error", (error: NodeJS.ErrnoException) => resolve(`could not be started (${error.code})`));
    child.on("close", (code, name) => {
      resolve(code === 0 ? undefined : name ? `was ended by ${name}` : `exited with status ${code}`);
    });
  });
  return { child, exited, end };
}
