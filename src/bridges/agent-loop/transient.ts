import { isObject } from "../../protocol/index.ts";

/** A call of a model failed for a reason that may pass, such as a rate limit, an outage or a stream that was cut. */
export class ModelUnavailableError extends Error {
  override readonly name: string = "ModelUnavailableError";
}

const DEEPEST_CAUSE = 5;
const NETWORK_CODE = /^(ECONN\w+|EPIPE|ETIMEDOUT|EAI_AGAIN|ENOTFOUND|E(HOST|NET)UNREACH|UND_ERR_(SOCKET|\w*TIMEOUT))$/;
/** Once a stream has begun, an error has no status, and a provider names its kind instead. */
const PASSING_KIND = /^(server_|api_error|internal_|service_unavailable|rate_limit)|overloaded/;
/** The classes of OpenAI's and Anthropic's clients leave `name` as "Error". */
const PASSING_CLASS = /^(ModelUnavailable|Timeout|APIConnection|APIConnectionTimeout)Error$/;

/** Whether the same request may succeed later. Anything unknown is taken for a mistake in the request or the code. */
export function isTransient(thrown: unknown): boolean {
  let error = thrown;
  for (let depth = 0; isObject(error) && depth < DEEPEST_CAUSE; depth++) {
    const { name, code, type } = error;
    if ([name, error.constructor?.name].some((each) => PASSING_CLASS.test(String(each)))) return true;
    const status = [error.statusCode, error.status, code].find(
      (each): each is number => typeof each === "number" && each >= 400,
    );
    if (status !== undefined) return status >= 500 || [408, 409, 429].includes(status);
    if (error.isRetryable === true || error.retryable === true || NETWORK_CODE.test(String(code))) return true;
    if ([type, code].some((each) => PASSING_KIND.test(String(each)))) return true;
    error = error.cause ?? error.error;
  }
  return false;
}
