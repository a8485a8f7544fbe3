/** `holdfast-a2a/hub`: one place to find agents, and one door to call them through. */

export type { RegisteredAgent, Use } from "./agents.ts";
export type { HubOptions, ListedAgent, Upstream } from "./options.ts";
export { type Hub, serveHub } from "./serve.ts";
