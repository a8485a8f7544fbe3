import { buildConnector, Pool } from "undici";
import { expect, test } from "vitest";
import { loadUndici } from "../../dist/bindings/load-undici.js";

test("the shortcut into undici gives its public exports, and nothing else", async () => {
  expect(await loadUndici()).toEqual({ Pool, buildConnector });
});
