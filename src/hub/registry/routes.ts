/** The registry over HTTP: who is let in, and the form of answers and errors. */

import { readJsonBody } from "../../bindings/http/json-body.ts";
import { errorHeaders, type HttpRequest, type HttpResponse } from "../../bindings/http/server.ts";
import { ConnectionError } from "../../bindings/transport.ts";
import { DeadlineError } from "../../client/calls/deadline.ts";
import { checkCard } from "../../client/cards/check-card.ts";
import { REGISTRATIONS_PATH, type Registration } from "../../client/registry/client.ts";
import { isObject } from "../../protocol/decode.ts";
import { A2AError, ERRORS, invalidField } from "../../protocol/errors.ts";
import { authenticate, type Identity } from "../../security/authenticate.ts";
import { type AuthPolicy, scopeRefusal } from "../../security/policy.ts";
import { expose } from "../../server/guards/guards.ts";
import { callerKey } from "../../server/guards/owners.ts";
import { below } from "../../server/http/addresses.ts";
import { catalogResponse, isCatalogRoute } from "../../server/http/catalog.ts";
import { digest } from "../../system/ids.ts";
import { AGENTS_PATH } from "../agents.ts";
import type { HubContext } from "../context.ts";
import { finding } from "./finding.ts";
import { checkAddress, checkSlug, Refusal, type Registry } from "./registry.ts";
import { entryOf } from "./views.ts";

const BODY_BYTES = 64 * 1024;
/** Stands for the registry in rates and in the audit trail. No slug looks like it. */
const REGISTRY = "(registry)";
/** An answer depends on who asked. */
const PRIVATE = "no-store";
const ERROR_CODES: Readonly<Record<number, string>> = {
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RATE_LIMIT_EXCEEDED",
  500: "INTERNAL_ERROR",
  503: "UNAVAILABLE",
};

export type Routes = (request: HttpRequest, path: string) => Promise<HttpResponse> | undefined;

/** Gives `undefined` for a request that is not the registry's. */
export function registryRoutes(context: HubContext, registry: Registry, publishers: AuthPolicy | undefined): Routes {
  const { config, admission, policy, logger, base } = context;
  const find = finding(context, registry);
  // A card's signature covers its numbers as doubles.
  const bodyOf = (request: HttpRequest): Promise<unknown> =>
    readJsonBody(request, { ...config.limits, messageBytes: BODY_BYTES }, JSON.parse);

  /** Lets a caller in under `rule`, before any body is read, and answers with what `work` gives or throws. */
  async function answer(
    request: HttpRequest,
    rule: AuthPolicy | undefined,
    work: (identity?: Identity) => Promise<HttpResponse>,
  ): Promise<HttpResponse> {
    try {
      const identity =
        rule &&
        (await admission.authenticate(request, { agent: REGISTRY, schemes: rule.schemes }, () =>
          authenticate(rule, request),
        ));
      try {
        admission.countCall(request, REGISTRY, callerKey(identity));
        const refusal = rule && scopeRefusal(rule, identity?.caller);
        if (refusal) throw refusal;
        return await work(identity);
      } catch (error) {
        admission.audit.failed({ agent: REGISTRY, identity, address: admission.addressOf(request) }, error);
        throw error;
      }
    } catch (thrown) {
      const error = expose(thrown, logger);
      const status = ERRORS[error.code].http;
      const message = status === 401 ? "This hub needs valid credentials" : error.message;
      const body = JSON.stringify({ errorCode: ERROR_CODES[status] ?? "INVALID_ARGUMENT", message });
      return { status, headers: errorHeaders(error, "application/json"), body };
    }
  }

  function asPublisher(
    request: HttpRequest,
    work: (owner: string, publisher: string) => Promise<object>,
  ): Promise<HttpResponse> {
    return answer(request, publishers, async (identity) => {
      if (!identity)
        throw new A2AError("PERMISSION_DENIED", "This hub takes no registrations. Its operator can set publishers.");
      const owner = callerKey(identity);
      return json(await work(owner, identity.secret ? `#${digest(owner)}` : identity.caller.id));
    });
  }

  async function register(request: HttpRequest, owner: string, publisher: string): Promise<Registration> {
    const body = await bodyOf(request);
    if (!isObject(body) || typeof body.url !== "string") throw invalidField("url", "must be the agent's address");
    const wanted = body.slug ?? undefined;
    const application = { owner, publisher, catalog: undefined, url: checkAddress(body.url) };
    const stored = await registry
      .register({ ...application, slug: wanted === undefined ? wanted : checkSlug(wanted) })
      .catch((error: unknown) => {
        const isOfCard =
          error instanceof ConnectionError ||
          error instanceof DeadlineError ||
          (error instanceof A2AError && !(error instanceof Refusal));
        // The agent's own 401 or 429 must not pass for the hub's.
        throw isOfCard ? new A2AError("INVALID_PARAMS", `The agent cannot be registered. ${error.message}`) : error;
      });
    const { slug, card } = stored.agent;
    return { slug, entry: entryOf({ stored }, base(), base(request)), problems: checkCard(card).slice(0, 100) };
  }

  async function unregister(owner: string, slug: string): Promise<object> {
    if (await registry.removeSlug(slug, owner)) return {};
    throw new A2AError("METHOD_NOT_FOUND", "You have no agent of that slug");
  }

  return (request, whole) => {
    const path = whole.replace(/(.)\/$/, "$1");
    const route = `${request.method.replace("HEAD", "GET")} ${path}`;
    if (isCatalogRoute(request, path))
      return answer(request, policy, async (it) =>
        catalogResponse(find.name, await find.catalog(request, it?.caller), PRIVATE),
      );
    if (route === `GET ${AGENTS_PATH}`)
      return answer(request, policy, async (it) => json(await find.list(request, it?.caller)));
    if (route === "GET /oasf")
      return answer(request, policy, async (it) => json(await find.records(request, it?.caller)));
    if (route === "POST /search")
      return answer(request, policy, async (it) => json(await find.search(request, it?.caller, await bodyOf(request))));
    if (route === "POST /explore")
      return Promise.resolve({
        ...json({ errorCode: "UNIMPLEMENTED", message: "This hub counts no facets" }),
        status: 501,
      });
    if (route === `POST ${REGISTRATIONS_PATH}`)
      return asPublisher(request, (owner, publisher) => register(request, owner, publisher));
    const slug = request.method === "DELETE" ? below(REGISTRATIONS_PATH, path)?.slice(1) : undefined;
    return slug ? asPublisher(request, (owner) => unregister(owner, slug)) : undefined;
  };
}

function json(value: object): HttpResponse {
  return {
    status: 200,
    headers: { "content-type": "application/json", "cache-control": PRIVATE },
    body: JSON.stringify(value),
  };
}
