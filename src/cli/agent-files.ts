/** Loading the agents that files export. */
import { readFileSync, realpathSync, statSync } from "node:fs";
import { posix } from "node:path";
import { fileURLToPath } from "node:url";
import { createJiti } from "jiti";
import { type Agent, defineAgent } from "../agent/define.ts";
import { Failure, given, messageOf } from "./failure.ts";
import { manifest } from "./manifest.ts";

/** Each export of the running copy. So a file needs no node_modules, and never meets a second `A2AError` class. */
const alias = Object.fromEntries(
  Object.keys(manifest.exports)
    .map((subpath) => posix.join(manifest.name, subpath))
    .map((name) => [name, fileURLToPath(import.meta.resolve(name))]),
);

// The cache would lie in the shared temporary folder, where another user could plant code.
const jiti = createJiti(import.meta.url, { alias, fsCache: false });
const OUR_CODE = fileURLToPath(new URL("..", import.meta.url));

/** The file's real path, so that a link to it leads to the same store. */
export function locate(file: string): string {
  const found = statSync(file, { throwIfNoEntry: false });
  if (found?.isFile()) return realpathSync(file);
  throw new Failure("USAGE", found ? `${file} is a folder. Name the agent's file.` : `There is no file ${file}`);
}

export async function loadAgents(filename: string): Promise<Agent[]> {
  let exported: Agent | Agent[];
  try {
    // Without `forceTranspile`, Node would load JavaScript itself, and pass over the alias.
    const options = { filename, async: true, forceTranspile: true };
    const loaded = (await jiti.evalModule(readFileSync(filename, "utf8"), options)) as { default: Agent | Agent[] };
    exported = loaded.default;
  } catch (cause) {
    throw new Failure("INTERNAL", `Cannot load ${filename}: ${explain(cause)}`, { cause });
  }
  // Without a default export, jiti gives the module in its place.
  if (!Array.isArray(exported) && exported?.name === undefined && exported?.run === undefined) {
    const hint = "End it with: export default defineAgent({ name, description, run })";
    throw new Failure("USAGE", `${filename} has no default export of an agent`, { hint });
  }
  return [exported].flat().map((agent) => given(`The default export of ${filename}`, () => defineAgent(agent)));
}

/** The message, and the lines of the stack that are in the user's own code. */
function explain(error: unknown): string {
  const frames = (error instanceof Error && error.stack?.match(/^ +at .*:\d+:\d+\)?$/gm)) || [];
  const theirs = frames.filter((frame) => !/node_modules|[( ]node:/.test(frame) && !frame.includes(OUR_CODE));
  return [messageOf(error), ...theirs].map((line) => line.trim()).join("\n");
}
