import { wordsFrom } from "../cards.ts";
import { Connection } from "./connection.ts";
import { check, type Workload } from "./operation.ts";

/** Queries of three words, as common as they are in the cards. No two are alike. */
export const search: Workload =
  async ({ urls }) =>
  (index) => {
    const connection = new Connection(new URL("/search", urls[0]));
    const words = wordsFrom(777_777 + index);
    return async () => {
      const { results } = JSON.parse(await connection.post(JSON.stringify({ query: { text: words(3) } })));
      check(results.length === 10 && results[0].score >= results[9].score, "ten results, the best first", results);
      return undefined;
    };
  };
