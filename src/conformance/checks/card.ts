import { withTimeout } from "../../bindings/http/bounded-fetch.ts";
import type { HttpReply } from "../../bindings/http/client.ts";
import { isThisMachine } from "../../bindings/network/urls.ts";
import { withHeaders } from "../../client/calls/headers.ts";
import type { CheckSetup } from "../raw-client.ts";
import type { CheckOutcome, Rule } from "../report.ts";
import { cardViolations } from "../violations.ts";

const VALID: Rule = { id: "card", level: "MUST", section: "4.4.1", title: "The card is valid" };
const CACHING: Rule = { id: "card-caching", level: "SHOULD", section: "8.6.1", title: "The card can be cached" };

export async function cardResults(setup: CheckSetup, isNamed: boolean): Promise<[Rule, CheckOutcome][]> {
  const { json, url } = setup.found;
  const sent = `GET ${url.origin}${url.pathname}`;
  // Encryption is asked of production (§7.1).
  const violations = cardViolations(json).filter(({ section }) => section !== "7.1" || !isThisMachine(url));
  const received = JSON.stringify(json);
  const results = violations.map(({ level, section, field, problem, fix }): [Rule, CheckOutcome] => [
    { ...VALID, level, section },
    { outcome: "failed", problem: `${field || "The card"}: ${problem}`, sent, received, fix },
  ]);
  if (results.length === 0) results.push([VALID, { outcome: "passed" }]);
  return [...results, [CACHING, await caching(setup, sent, isNamed && url.pathname.endsWith(".json"))]];
}

async function caching(
  { found, platform, options, wait }: CheckSetup,
  sent: string,
  isServed: boolean,
): Promise<CheckOutcome> {
  const { origin, pathname, search } = found.url;
  const call = { method: "GET", origin, path: pathname + search, headers: withHeaders({}) };
  const fetchAgain = (): Promise<HttpReply> =>
    withTimeout(wait / 1000, "No card came", options.signal, (signal) => platform.http.send({ ...call, signal }));
  const reply = isServed ? await fetchAgain().catch(() => undefined) : undefined;
  reply?.cancel();
  if (reply?.status !== 200) return { outcome: "skipped", reason: "The card did not come from a public address" };
  const [control, tag] = [reply.header("cache-control"), reply.header("etag")];
  if (tag && /max-age/i.test(control ?? "")) return { outcome: "passed" };
  const received = `Cache-Control: ${control ?? "(none)"}, ETag: ${tag ?? "(none)"}`;
  return {
    outcome: "failed",
    problem: "It lacks a max-age or an ETag",
    sent,
    received,
    fix: "Send both with the card",
  };
}
