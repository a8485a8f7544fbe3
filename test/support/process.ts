// The built command, as a real process. Nothing here depends on Vitest.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

export const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** Keeps the settings and logins of whoever runs the tests out of them. */
const NO_SETTINGS = fileURLToPath(new URL("../../dist/no-settings", import.meta.url));

export interface ProcessOptions {
  cwd?: string;
  /** Laid over this process's environment, from which the command's own settings are left out. */
  env?: Record<string, string>;
  /** Its standard input. */
  input?: string | Uint8Array;
}

export interface Ended {
  /** `null` if a signal ended it. */
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface Running {
  readonly child: ChildProcessWithoutNullStreams;
  /** What it has printed so far. */
  readonly output: { stdout: string; stderr: string };
  readonly ended: Promise<Ended>;
  /** Waits until it has printed a match. Rejects, with its output, if it ends first. */
  printed(pattern: RegExp, stream?: "stdout" | "stderr"): Promise<RegExpExecArray>;
  /** Signals it by its pid, and waits for its end. Harmless once it has ended. */
  kill(signal?: NodeJS.Signals): Promise<Ended>;
}

const alive = new Set<ChildProcessWithoutNullStreams>();
process.on("exit", () => {
  for (const child of alive) child.kill("SIGKILL");
});

/** Starts any program. It is killed when this process exits. */
export function start(program: string, args: string[], { cwd, env, input }: ProcessOptions = {}): Running {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(A2ACLI_|HOLDFAST_STORE)/.test(name));
  const child = spawn(program, args, {
    cwd,
    env: { ...Object.fromEntries(inherited), XDG_CONFIG_HOME: NO_SETTINGS, ...env },
  });
  alive.add(child);
  // It may end without reading its input.
  child.stdin.on("error", () => {}).end(input);
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  const ended = new Promise<Ended>((resolve, reject) => {
    child.on("error", reject).on("close", (code) => {
      alive.delete(child);
      resolve({ code, ...output });
    });
  });
  return {
    child,
    output,
    ended,
    printed: (pattern, stream = "stdout") =>
      new Promise((resolve, reject) => {
        const look = () => {
          const match = pattern.exec(output[stream]);
          if (!match) return;
          child[stream].off("data", look);
          resolve(match);
        };
        child[stream].on("data", look);
        look();
        ended.then(() => reject(new Error(`It ended before ${pattern}:\n${output.stdout}${output.stderr}`)), reject);
      }),
    kill(signal = "SIGKILL") {
      child.kill(signal);
      return ended;
    },
  };
}

export function startCli(args: string[], options?: ProcessOptions): Running {
  return start(process.execPath, [CLI, ...args], options);
}

/** Runs `holdfast …args` to its end. */
export function runCli(args: string[], options?: ProcessOptions): Promise<Ended> {
  return startCli(args, options).ended;
}

/** Starts `holdfast serve …args`, on a free port unless they name one, and waits for its address. */
export async function serveCli(args: string[], options?: ProcessOptions): Promise<Running & { url: string }> {
  const running = startCli(["serve", "--port", "0", ...args], options);
  const [, url = ""] = await running.printed(/^Listening: (.+)\n/m);
  return { ...running, url };
}
