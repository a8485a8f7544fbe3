import { isObject } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";

const MAX_ITEMS = 10_000;
const PAGE_SIZE = 100;
/** A page may be short, or even empty. */
const MAX_PAGES = 500;

/**
 * The objects of a paged list, up to 10,000. It fails rather than give a part, which would look as if the rest had been withdrawn.
 * @param fields The names of the query's page size and page token, and of the answer's list and next token.
 */
export async function* paged(
  first: URL,
  fields: { size: string; token: string; items: string; next: string },
  get: (page: URL) => Promise<Record<string, unknown>>,
): AsyncGenerator<Record<string, unknown>> {
  const url = new URL(first);
  url.searchParams.set(fields.size, String(PAGE_SIZE));
  for (let pages = 0, count = 0; pages < MAX_PAGES; pages++) {
    const { [fields.items]: items, [fields.next]: token } = await get(url);
    if (!Array.isArray(items))
      throw new A2AError("INVALID_AGENT_RESPONSE", `The answer of ${url.origin} has no list of ${fields.items}`);
    count += items.length;
    if (count > MAX_ITEMS) break;
    yield* items.filter(isObject);
    if (!token) return;
    if (typeof token === "object")
      throw new A2AError("INVALID_AGENT_RESPONSE", `The ${fields.next} that ${url.origin} gave is not text`);
    if (token === url.searchParams.get(fields.token))
      throw new A2AError("INVALID_AGENT_RESPONSE", `${url.origin} gives the same page again`);
    url.searchParams.set(fields.token, String(token));
  }
  throw new A2AError("TOO_LARGE", `${url.origin} lists more than ${MAX_ITEMS} records or ${MAX_PAGES} pages`);
}
