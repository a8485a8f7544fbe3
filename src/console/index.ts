/** `holdfast-a2a/console`: agents in a browser. */
export type { ConsoleAgent, ConsoleHub } from "./agents.ts";
export { type ConsoleOptions, type ConsoleServer, serveConsole } from "./serve.ts";
