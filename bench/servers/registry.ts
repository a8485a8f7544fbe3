/** A hub that has imported a catalog of many cards, and asks a policy about each match. */
import { setTimeout as sleep } from "node:timers/promises";
import { serveHub } from "holdfast-a2a/hub";
import { CARDS, cards } from "../cards.ts";
import { answer } from "../child.ts";
import { listen } from "../loopback.ts";
import type { ServerCalls } from "../measure.ts";

answer({
  async start({ store }) {
    const type = "application/a2a-agent-card+json";
    const entries = cards().map((data, index) => ({
      identifier: `urn:air:bench:${index}`,
      displayName: "card",
      type,
      data,
    }));
    const catalog = await listen((_request, response) => response.end(JSON.stringify({ entries })));
    const { url } = await serveHub({
      port: 0,
      store,
      catalogs: [catalog],
      allowHosts: ["127.0.0.1"],
      refresh: "1h",
      allow: ({ skill }) => skill !== "secret",
    });
    const total = async (): Promise<number> => Object(await (await fetch(`${url}/agents`)).json()).total;
    while ((await total()) < CARDS) await sleep(500);
    return url;
  },
} satisfies ServerCalls);
