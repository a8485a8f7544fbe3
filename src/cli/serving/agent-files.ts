/** Loading the agents that files export. */
import { readFileSync, realpathSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { createJiti } from "jiti";
import * as holdfast from "../../index.ts";
import { type Agent, defineAgent } from "../../index.ts";
import { CliError, messageOf, orUsageError } from "../errors.ts";
import { manifest } from "../manifest.ts";
import { OWN_FILES, redirectNativeImports } from "./redirect-imports.ts";

const jiti = createJiti(import.meta.url, {
  alias: Object.fromEntries(OWN_FILES),
  // For a `require`, jiti would compile a second copy of Holdfast, which takes seconds.
  virtualModules: { [manifest.name]: holdfast },
  nativeModules: [manifest.name],
  // The cache would lie in the shared temporary folder, where another user could plant code.
  fsCache: false,
});
const OUR_CODE = fileURLToPath(new URL("../..", import.meta.url));

/** The file's real path, so that a link to it leads to the same store. */
export function locate(file: string): string {
  const found = statSync(file, { throwIfNoEntry: false });
  if (found?.isFile()) return realpathSync(file);
  throw new CliError("USAGE", found ? `${file} is a folder. Name the agent's file.` : `There is no file ${file}`);
}

export async function loadAgents(paths: readonly string[]): Promise<Agent[]> {
  redirectNativeImports(paths);
  const agents: Agent[] = [];
  for (const path of paths) agents.push(...(await agentsOf(path)));
  return agents;
}

/** `undefined` if it has none. */
export async function defaultExportOf<T>(filename: string): Promise<T | undefined> {
  try {
    // Without `forceTranspile`, jiti tries Node's own loader first, and runs a file that throws a second time.
    const options = { filename, async: true, forceTranspile: true };
    const loaded = (await jiti.evalModule(readFileSync(filename, "utf8"), options)) as { default: T };
    // Without a default export, jiti gives the module in its place.
    return Object.hasOwn(loaded, "default") || !Object.hasOwn(loaded, "__esModule") ? loaded.default : undefined;
  } catch (cause) {
    throw new CliError("INTERNAL", `Cannot load ${filename}: ${explain(cause)}`, { cause });
  }
}

async function agentsOf(filename: string): Promise<Agent[]> {
  const exported = await defaultExportOf<Agent | Agent[]>(filename);
  if (!exported || (!Array.isArray(exported) && exported.name === undefined && exported.run === undefined)) {
    const hint = "End it with: export default defineAgent({ name, description, run })";
    throw new CliError("USAGE", `${filename} has no default export of an agent`, { hint });
  }
  return [exported].flat().map((agent) => orUsageError(`The default export of ${filename}`, () => defineAgent(agent)));
}

/** The message, and the lines of the stack that are in the user's own code. */
function explain(error: unknown): string {
  const frames = (error instanceof Error && error.stack?.match(/^ +at .*:\d+:\d+\)?$/gm)) || [];
  const theirs = frames.filter((frame) => !/node_modules|[( ]node:/.test(frame) && !frame.includes(OUR_CODE));
  return [messageOf(error), ...theirs].map((line) => line.trim()).join("\n");
}
