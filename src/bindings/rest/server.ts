import { isObject } from "../../protocol/decode.ts";
import { A2AError, detailsOf, ERRORS, invalidField } from "../../protocol/errors.ts";
import { OPERATION_NAMES, OPERATIONS } from "../../protocol/operations.ts";
import type { MessageShape, Shape } from "../../protocol/shape.ts";
import { memoized } from "../../protocol/shared-encodings.ts";
import { writeReply } from "../../protocol/write-json.ts";
import { type Endpoint, namesCurrentVersion } from "../endpoint.ts";
import { readJsonBody } from "../http/json-body.ts";
import type { HttpRequest, HttpResponse } from "../http/server.ts";
import { answer, errorHeaders } from "../http/server.ts";
import { type Dialect, operationsOf, REST_03 } from "../v03/dialects.ts";
import { errorObject03, HTTP_STATUS_03 } from "../v03/errors.ts";
import { dialectHandler } from "../v03/server.ts";
import { type RestRoute, router } from "./routes.ts";

const PLAIN_JSON = "application/json";
const A2A_JSON = "application/a2a+json";
const NAMES_A2A_JSON = /application\/a2a\+json/i;

const findRoute = router(
  OPERATION_NAMES.map((name) => [name, OPERATIONS[name]]),
  ["", "/{tenant}"],
);
const findRoute03 = router(operationsOf(REST_03), [""]);

/** The paths of 0.3 begin with `/v1`, which in 1.0 is a tenant of that name. */
function dialectOf(request: HttpRequest, path: string): Dialect | undefined {
  return path.startsWith("/v1/") && !namesCurrentVersion(request) ? REST_03 : undefined;
}

/** What a path stands for in the version that the request speaks. */
export function restRoute(request: HttpRequest, path: string): RestRoute | undefined {
  return (dialectOf(request, path) ? findRoute03 : findRoute)(path);
}

/** Answers one HTTP+JSON request (spec §11). `path` is percent-encoded and below the agent's URL. It never rejects. */
export async function serveRest(request: HttpRequest, path: string, endpoint: Endpoint): Promise<HttpResponse> {
  const named = (header: string): boolean => NAMES_A2A_JSON.test(request.header(header) ?? "");
  const contentType = named("content-type") || named("accept") ? A2A_JSON : PLAIN_JSON;
  const dialect = dialectOf(request, path);
  try {
    const route = restRoute(request, path);
    if (route === undefined) throw new A2AError("METHOD_NOT_FOUND", `A2A has no operation at ${path}`);
    const name = route.operations.get(request.method);
    if (name === undefined) return wrongMethod(route, contentType, dialect);
    const admitted = await endpoint.admit(request);
    const handler = dialect ? dialectHandler(dialect, admitted, endpoint.limits) : admitted;
    const shape = (dialect?.operations[name] ?? OPERATIONS[name]).request;
    const given = request.method === "POST" ? await readJsonBody(request, endpoint.limits) : readQuery(request, shape);
    return await answer(handler, name, withPathFields(given === undefined ? {} : given, route, shape), {
      contentType,
      result: (value) => memoized(value, writeReply),
      failure: (error) => errorBody(endpoint.expose(error), dialect),
    });
  } catch (error) {
    return restError(endpoint.expose(error), contentType, dialect);
  }
}

/** An error as a google.rpc.Status response (spec §11.6). */
export function restError(error: A2AError, contentType: string = PLAIN_JSON, dialect?: Dialect): HttpResponse {
  const status = (dialect && HTTP_STATUS_03[error.code]) ?? ERRORS[error.code].http;
  return { status, headers: errorHeaders(error, contentType), body: errorBody(error, dialect) };
}

function errorBody(error: A2AError, dialect?: Dialect, code: number = ERRORS[error.code].http): string {
  if (dialect) return JSON.stringify(errorObject03(error));
  const status = ERRORS[error.code].grpc;
  return JSON.stringify({ error: { code, status, message: error.message, details: detailsOf(error) } });
}

function wrongMethod({ operations }: RestRoute, contentType: string, dialect?: Dialect): HttpResponse {
  const allow = [...operations.keys()].join(", ");
  const error = new A2AError("METHOD_NOT_FOUND", `This path allows only ${allow}`);
  return { status: 405, headers: { "content-type": contentType, allow }, body: errorBody(error, dialect, 405) };
}

function readQuery({ query }: HttpRequest, shape: MessageShape): Record<string, unknown> {
  const fields: Record<string, unknown> = {};
  for (const [key, text] of query ?? []) {
    const field = shape.byName.get(key);
    if (field === undefined || text === "") continue;
    if (field.name in fields) throw invalidField(field.name, "is given more than once");
    fields[field.name] = fromQueryText(text, field.shape);
  }
  return fields;
}

/** Text that does not convert is passed on, for validation to refuse by name. */
function fromQueryText(text: string, { kind }: Shape): unknown {
  if (kind === "bool" && /^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  return kind === "enum" && /^\d+$/.test(text) ? Number(text) : text;
}

/** A field in the path overrides either spelling of it in the body. */
function withPathFields(request: unknown, { fields }: RestRoute, shape: MessageShape): unknown {
  if (!isObject(request)) return request;
  for (const [name, encoded] of Object.entries(fields)) {
    for (const [spelling, field] of shape.byName) if (field.name === name) request[spelling] = undefined;
    try {
      request[name] = decodeURIComponent(encoded);
    } catch {
      throw invalidField(name, "is not properly percent-encoded");
    }
  }
  return request;
}
