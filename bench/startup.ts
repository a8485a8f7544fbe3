/** `npm run bench:startup`: what a command costs from start to end, beside `node -e 0`. It needs bash, for `time`. */
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import { start } from "../test/support/process.ts";
import { median } from "./median.ts";

const CLI = fileURLToPath(new URL("../../../dist/cli/main.js", import.meta.url));
const { rounds } = new Command().option("--rounds <n>", "runs of each command", Number, 15).parse().opts();

/** In milliseconds. The CPU time is that of all threads, and changes less than the other on a busy machine. */
async function timed(args: string[]): Promise<{ cpu: number; elapsed: number }> {
  const script = 'LC_ALL=C; TIMEFORMAT="%3R %3U %3S"; time "$@"';
  const { code, stderr } = await start("bash", ["-c", script, "bash", process.execPath, ...args]).ended;
  if (code !== 0) throw new Error(`node ${args.join(" ")} failed: ${stderr}`);
  const [real = 0, user = 0, system = 0] = stderr.trim().split(/\s+/).slice(-3).map(Number);
  return { cpu: 1000 * (user + system), elapsed: 1000 * real };
}

const server = start(process.execPath, [CLI, "demo-server", "--port", "0"]);
const [, url = ""] = await server.printed(/^Listening: (.+)\n/m);
const commands = [
  { name: "node -e 0", args: ["-e", "0"] },
  { name: "holdfast --help", args: [CLI, "--help"] },
  { name: "holdfast send", args: [CLI, "send", "-a", url, "hello"] },
].map((command) => ({ ...command, cpu: [] as number[], elapsed: [] as number[] }));

// In turn, so that a busy moment falls on all alike.
for (let round = 0; round < rounds; round++) {
  for (const command of commands) {
    const { cpu, elapsed } = await timed(command.args);
    command.cpu.push(cpu);
    command.elapsed.push(elapsed);
  }
}
await server.kill();

console.log(
  `Node ${process.version}, medians of ${rounds} runs\n\n| Command | CPU time | Elapsed |\n| --- | ---: | ---: |`,
);
for (const command of commands) {
  const cells = (["cpu", "elapsed"] as const).map((kind) => {
    const time = median(command[kind]);
    return `${time.toFixed(0)} ms, ${(time / median(commands[0]?.[kind] ?? [])).toFixed(1)}x`;
  });
  console.log(`| \`${command.name}\` | ${cells.join(" | ")} |`);
}
