import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

function statusesIn(file, row) {
  const text = readFileSync(new URL(`../../docs/${file}`, import.meta.url), "utf8");
  return [...text.matchAll(row)].map(([, id, status]) => [id, status.toLowerCase().replace(" ", "_")]);
}

test("both forms of the compliance report give the same status to all 66 requirements", () => {
  const page = statusesIn("cli-compliance.md", /^\| `(A2ACLI_\w+)` +\|.+?\| (.+?) +\|/gm);
  expect(page).toHaveLength(66);
  expect(statusesIn("cli-compliance.yaml", /^ {2}(A2ACLI_\w+):\s+\{.*?\sstatus: (\w+)/gms)).toEqual(page);
});
