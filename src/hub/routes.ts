/** The registry over HTTP: Agentic Resource Discovery, OASF records and registration. */
import { A2AError, ConnectionError, checkCard, DeadlineError, type Registration } from "../client/index.ts";
import type { DirectoryRequest, DirectoryRoute, Publisher } from "../gateway/index.ts";
import { invalidField, isObject } from "../protocol/index.ts";
import type { HubOptions } from "./options.ts";
import { checkAddress } from "./registry/addresses.ts";
import { checkSlug, RegistrationRefused, type Registry } from "./registry/registry.ts";
import { queriesOf } from "./search/queries.ts";
import { entryOf } from "./search/views.ts";

const MAX_PROBLEMS = 100;

export function hubRoutes(options: HubOptions, registry: Registry): DirectoryRoute[] {
  const { catalog, list, records, search } = queriesOf(options, registry);

  async function register(request: DirectoryRequest, publisher: Publisher): Promise<Registration> {
    const body = await request.json();
    if (!isObject(body) || typeof body.url !== "string") throw invalidField("url", "must be the agent's address");
    const url = checkAddress(body.url);
    const wanted = body.slug === undefined || body.slug === null ? undefined : checkSlug(body.slug);
    const stored = await registry
      .register({ owner: publisher.key, publisher: publisher.id, url, slug: wanted })
      .catch(blameTheAgent);
    const { slug, card } = stored.agent;
    return { slug, entry: entryOf({ stored }, request), problems: checkCard(card).slice(0, MAX_PROBLEMS) };
  }

  async function unregister({ rest: slug }: DirectoryRequest, publisher: Publisher): Promise<object> {
    if (await registry.removeSlug(slug, publisher.key)) return {};
    throw new A2AError("METHOD_NOT_FOUND", "You have no agent of that slug");
  }

  const explore = (): object => ({ errorCode: "UNIMPLEMENTED", message: "This hub counts no facets" });

  return [
    { method: "GET", path: "/.well-known/ai-catalog.json", access: "callers", handle: catalog },
    { method: "GET", path: "/.well-known/ard.json", access: "callers", handle: catalog },
    { method: "GET", path: "/agents", access: "callers", handle: list },
    { method: "GET", path: "/oasf", access: "callers", handle: records },
    { method: "POST", path: "/search", access: "callers", handle: search },
    { method: "POST", path: "/explore", access: "anyone", status: 501, handle: explore },
    { method: "POST", path: "/registrations", access: "publishers", handle: register },
    { method: "DELETE", path: "/registrations/*", access: "publishers", handle: unregister },
  ];
}

/** The agent's own 401 or 429 must not pass for the hub's. */
function blameTheAgent(error: unknown): never {
  const isFromAgent = error instanceof ConnectionError || error instanceof DeadlineError || error instanceof A2AError;
  if (!isFromAgent || error instanceof RegistrationRefused) throw error;
  throw new A2AError("INVALID_PARAMS", `The agent cannot be registered. ${error.message}`);
}
