import { expect, test } from "vitest";
import { Secrets } from "../../dist/client/auth/secrets.js";

test("of two tokens that begin alike, neither is left in part", () => {
  const [old, renewed] = ["eyJhbGciOiJ9.first-claims.first-signature", "eyJhbGciOiJ9.second.signed"];
  const secrets = new Secrets({ token: old });
  secrets.learn({ headers: { authorization: `Bearer ${renewed}` } });
  expect(secrets.hide(`${renewed}, then ${old}${old}, then ${renewed.slice(0, 20)}…`)).toBe(
    "[hidden], then [hidden][hidden], then [hidden]…",
  );
});
