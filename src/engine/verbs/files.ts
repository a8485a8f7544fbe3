/** `task.files`: a message's files as bytes. Nothing is recorded, so a URL is fetched again at each call. */

import type { FilesOptions } from "../../agent/task.ts";
import { UnsafeRedirectError } from "../../bindings/http/bounded-fetch.ts";
import { rootCause } from "../../bindings/http/client.ts";
import { ForbiddenAddressError } from "../../bindings/network/address-policy.ts";
import { httpUrl } from "../../bindings/network/urls.ts";
import { ConnectionError } from "../../bindings/transport.ts";
import { filesOf, type ReceivedFile } from "../../client/messages/files.ts";
import { isObject } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { Message, Part } from "../../protocol/schema.ts";
import type { Outbound } from "../../tasks/context.ts";
import { FileError } from "../public-error.ts";
import type { RunContext } from "../run/context.ts";

/** For all the files of one message. */
const SECONDS = 120;
/** One small message must not set off any number of requests. */
const MOST_URLS = 100;

/** Why a file cannot be read, in words that its sender may see. */
class Problem extends Error {
  readonly retryable: boolean;

  constructor(message: string, retryable = false) {
    super(message);
    this.retryable = retryable;
  }
}

const tooLarge = (maxBytes: number): Problem => new Problem(`the message's files pass the limit of ${maxBytes} bytes`);

export function files(run: RunContext, message: Message, options: FilesOptions = {}): Promise<ReceivedFile[]> {
  const { maxBytes = run.core.limits.messageBytes, signal } = options;
  if (!isObject(message) || !Array.isArray(message.parts)) throw new TypeError("task.files takes a Message");
  if (typeof maxBytes !== "number" || !(maxBytes >= 0)) throw new TypeError("maxBytes must be a number, 0 or more");
  const parts = message.parts.filter(({ raw, url }) => raw !== undefined || url !== undefined);
  if (parts.length === 0) return Promise.resolve([]);
  return readAll(run, { ...message, parts }, maxBytes, signal ? AbortSignal.any([run.signal, signal]) : run.signal);
}

async function readAll(
  run: RunContext,
  message: Message,
  maxBytes: number,
  stop: AbortSignal,
): Promise<ReceivedFile[]> {
  const { clock, logger, outbound } = run.core;
  const timeout = new AbortController();
  const cancelTimer = clock.after(SECONDS * 1000, () =>
    timeout.abort(new Problem(`the message's files took longer than ${SECONDS} seconds`, true)),
  );
  const signal = AbortSignal.any([stop, timeout.signal]);
  const found: ReceivedFile[] = [];
  let bytesLeft = maxBytes;
  let urlsLeft = MOST_URLS;

  async function fetchUrl(url: string): Promise<Pick<ReceivedFile, "bytes" | "mediaType">> {
    if (--urlsLeft < 0) throw new Problem(`the message has more than ${MOST_URLS} URLs`);
    const response = await responseAt(outbound, url, bytesLeft, signal);
    const mediaType = response.headers.get("content-type") ?? undefined;
    return { bytes: new Uint8Array(await response.arrayBuffer()), mediaType };
  }

  try {
    for (const part of message.parts) {
      for (const file of await filesOf({ ...message, parts: [part] }, fetchUrl)) {
        bytesLeft -= file.bytes.length;
        if (bytesLeft < 0) throw tooLarge(maxBytes);
        found.push(file);
      }
    }
    return found;
  } catch (err) {
    stop.throwIfAborted();
    const { message: why, retryable } = problemOf(err, maxBytes);
    const file = nameOf(message.parts[found.length], found.length);
    // The caller is told less than this, and the error has no `cause` for a tool loop to pass on.
    if (!(err instanceof Problem)) logger.warn({ err, taskId: run.record.id }, "A file could not be read");
    const advice = retryable ? "Another try may help." : "Another try will not help.";
    throw new FileError(`${file} could not be read: ${why}. ${advice}`, retryable);
  } finally {
    cancelTimer();
  }
}

async function responseAt(outbound: Outbound, url: string, maxBytes: number, signal: AbortSignal): Promise<Response> {
  if (/^data:/i.test(url)) {
    // `fetch` only decodes such a URL.
    return fetch(url).catch(() => Promise.reject(new Problem("its data: URL is not valid")));
  }
  if (!httpUrl(url)) throw new Problem("its URL is not a valid http, https or data: URL");
  // The signal has the time limit, which is for all files together.
  const response = await outbound.fetch(url, { follow: true, maxBytes, seconds: 2 * SECONDS, signal });
  if (response.ok) return response;
  const { status } = response;
  throw new Problem(`its server answered with HTTP ${status}`, status === 408 || status === 429 || status >= 500);
}

/** No error's own text is passed on: it may name a private address, or where a redirect led. */
function problemOf(error: unknown, maxBytes: number): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof A2AError && error.code === "TOO_LARGE") return tooLarge(maxBytes);
  if (error instanceof UnsafeRedirectError) return new Problem("it redirects too often, or to an unsafe URL");
  const root = rootCause(error);
  // One answer for both, so that a caller cannot learn which names exist in the private network.
  if (root instanceof ForbiddenAddressError || (isObject(root) && root.code === "ENOTFOUND"))
    return new Problem("its URL does not lead to an address that this agent may fetch from");
  if (error instanceof ConnectionError && error.lasting) return new Problem("its server has no valid TLS certificate");
  return new Problem("the connection to its server failed", true);
}

/** Never the URL, which may hold a secret. */
function nameOf(part: Part | undefined, index: number): string {
  return part?.filename
    ? `The file ${JSON.stringify(part.filename.slice(0, 100))}`
    : `File ${index + 1} of the message`;
}
