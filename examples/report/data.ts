import { fileURLToPath } from "node:url";
import { defineAgent } from "holdfast-a2a";
import { mcpSkills } from "holdfast-a2a/mcp";

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const jiti = here("../../node_modules/jiti/lib/jiti-cli.mjs");

export const skills = await mcpSkills({ command: process.execPath, args: [jiti, here("sqlite-server.ts")] });

export default defineAgent({ name: "data", description: "Looks up sales figures", skills });
