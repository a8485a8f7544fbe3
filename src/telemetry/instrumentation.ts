/** What the guards, the engine and the client call once telemetry is on. */
export { calling } from "./calls.ts";
export { committed, observe, refused } from "./metrics.ts";
export { RunTrace } from "./runs.ts";
export { serving } from "./serving.ts";
export { within } from "./spans.ts";
export { posting } from "./webhooks.ts";
