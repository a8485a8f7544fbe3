import { expect, test } from "vitest";
import { jsonEqual } from "../dist/protocol/json.js";

test.each([
  [{ a: 1, b: [{ c: null }] }, { b: [{ c: null }], a: 1 }, true],
  [{ a: 1, b: undefined }, { a: 1 }, true],
  [{ a: undefined, b: 1 }, { a: 1, b: undefined }, false],
  [{ a: null }, {}, false],
  [[], {}, false],
  [["x"], { 0: "x" }, false],
  [[1, 2], [2, 1], false],
  [[1], [1, 2], false],
  [1, "1", false],
  [JSON.parse('{"__proto__":{}}'), { a: {} }, false],
])("jsonEqual of %j and %j is %s, in either order", (a, b, expected) => {
  expect([jsonEqual(a, b), jsonEqual(b, a)]).toEqual([expected, expected]);
});
