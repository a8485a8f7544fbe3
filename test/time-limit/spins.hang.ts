// Never ends, on purpose. time-limit.test.ts runs it.
import { test } from "vitest";

function spin() {
  for (;;);
}

test("spins for ever", spin);
