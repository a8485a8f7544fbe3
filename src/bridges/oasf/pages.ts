import { isObject } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";

export const MOST_RECORDS = 10_000;
const PAGE_SIZE = 100;
/** A page may be short, or even empty. */
const MOST_PAGES = 500;

/** The items of a paged list. It fails rather than give a part, which would look as if the rest had been withdrawn. */
export async function* paged(
  first: URL,
  fields: { size: string; token: string; items: string; next: string },
  get: (page: URL) => Promise<Record<string, unknown>>,
): AsyncGenerator<Record<string, unknown>> {
  const url = new URL(first);
  url.searchParams.set(fields.size, String(PAGE_SIZE));
  for (let pages = 0, count = 0; pages < MOST_PAGES; pages++) {
    const { [fields.items]: items, [fields.next]: token } = await get(url);
    if (!Array.isArray(items))
      throw new A2AError("INVALID_AGENT_RESPONSE", `The answer of ${url.origin} has no list of ${fields.items}`);
    count += items.length;
    if (count > MOST_RECORDS) break;
    yield* items.filter(isObject);
    if (!token) return;
    if (typeof token === "object")
      throw new A2AError("INVALID_AGENT_RESPONSE", `The ${fields.next} that ${url.origin} gave is not text`);
    if (token === url.searchParams.get(fields.token))
      throw new A2AError("INVALID_AGENT_RESPONSE", `${url.origin} gives the same page again`);
    url.searchParams.set(fields.token, String(token));
  }
  throw new A2AError("TOO_LARGE", `${url.origin} lists more than ${MOST_RECORDS} records or ${MOST_PAGES} pages`);
}
