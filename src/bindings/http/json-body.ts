import { A2AError } from "../../protocol/errors.ts";
import { endOfString, parseJson } from "../../protocol/json-numbers.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import type { HttpRequest } from "./server.ts";

/** Text this short is cheap to parse however it nests, and validation then names the field. */
const SHORT_TEXT = 4096;
/** More levels than the protocol's own objects ever put around `data` or `metadata`. */
const ENVELOPE_DEPTH = 16;
const JSON_TYPE = /^application\/(?:a2a\+)?json[ \t]*(?:;|$)/i;

/** Whether JSON text is clearly past the nesting limit. Parsing megabytes of `[` would take seconds and gigabytes. */
export function nestsTooDeep(text: string, limits: WireLimits): boolean {
  if (text.length <= SHORT_TEXT) return false;
  let depthLeft = limits.nesting + ENVELOPE_DEPTH;
  for (let at = 0; at < text.length && depthLeft >= 0; at++) {
    const character = text[at];
    if (character === '"') at = endOfString(text, at);
    else if (character === "[" || character === "{") depthLeft--;
    else if (character === "]" || character === "}") depthLeft++;
  }
  return depthLeft < 0;
}

/**
 * The JSON of a POST, or `undefined` for an empty body.
 *
 * Any web page may post text, a form or nothing to any address, but needs the server's permission (CORS) to declare JSON. So only
 * an empty body may go undeclared, and only without the `Origin` that a browser puts on every POST.
 */
export async function readJsonBody(
  request: HttpRequest,
  limits: WireLimits,
  parse: (text: string) => unknown = parseJson,
): Promise<unknown> {
  const type = request.header("content-type");
  if (type !== "application/json" && !JSON_TYPE.test(type ?? "")) {
    if (request.header("origin") === undefined && (await request.text(limits.messageBytes)) === "") return undefined;
    throw new A2AError("CONTENT_TYPE_NOT_SUPPORTED", "The request's Content-Type must be application/json");
  }
  const text = await request.text(limits.messageBytes);
  if (text === "") return undefined;
  if (nestsTooDeep(text, limits)) {
    throw new A2AError("INVALID_PARAMS", `The request must not nest deeper than ${limits.nesting} levels`);
  }
  try {
    return parse(text);
  } catch (error) {
    throw new A2AError("JSON_PARSE", `The request is not valid JSON: ${(error as SyntaxError).message}`);
  }
}
