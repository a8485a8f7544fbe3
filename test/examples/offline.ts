// Import this first: the examples read their environment as they load.
import { fileURLToPath } from "node:url";
import { afterEach, expect, vi } from "vitest";

// The three frameworks, and their tracing, go out through the global `fetch`.
const fetched = vi.spyOn(globalThis, "fetch").mockRejectedValue(new Error("These tests are offline"));
afterEach(() => expect(fetched).not.toHaveBeenCalled());

export const example = (name) => fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));
