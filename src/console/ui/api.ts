/** The page's way to the console's server. */

import { stringifyJson } from "../../protocol/index.ts";
import type {
  CallFailure,
  CallName,
  EventOf,
  FileRequest,
  PageFrame,
  ParamsOf,
  ResultOf,
  ServerFrame,
} from "../api.ts";

export type * from "../api.ts";

/** A call failed. */
export class ApiError extends Error {
  readonly code: string;
  readonly field: string | undefined;

  constructor({ code, message, field }: CallFailure) {
    super(message);
    this.code = code;
    this.field = field;
  }
}

export interface ApiCallOptions<N extends CallName> {
  /** Ends the call, which then rejects with the signal's reason. A task that it started goes on. */
  signal?: AbortSignal;
  onEvent?: (event: EventOf<N>) => void;
}

const SERVER_UNREACHABLE: CallFailure = {
  code: "CONNECTION",
  message: "The console's server is out of reach. Is it still running?",
};
const visitor = identify();
const listeners = new Map<number, (frame: ServerFrame) => void>();
let connection: Promise<WebSocket> | undefined;
let lastId = 0;

/** Takes the key out of the address, so that a copied link does not carry it. Storage, unlike a cookie, is per port. */
function identify(): string {
  const key = /^#key=([\w-]+)$/.exec(location.hash)?.[1];
  if (key) history.replaceState(history.state, "", location.pathname + location.search);
  if (key) localStorage.setItem("key", key);
  // Whoever wrote the link knows its key, so that alone must not say who this is.
  const secret = localStorage.getItem("visitor") ?? crypto.randomUUID();
  localStorage.setItem("visitor", secret);
  return `${secret} ${localStorage.getItem("key") ?? ""}`;
}

function open(): Promise<WebSocket> {
  return new Promise((resolve) => {
    const socket = new WebSocket(`ws://${location.host}/api/socket`);
    socket.onopen = () => resolve(socket);
    socket.onmessage = ({ data }) => {
      const frame: ServerFrame = JSON.parse(data);
      listeners.get(frame.id)?.(frame);
    };
    socket.onclose = () => {
      connection = undefined;
      for (const [id, listener] of [...listeners]) listener({ id, error: SERVER_UNREACHABLE });
    };
  });
}

/** Makes a call, such as `callApi("card", { agent })` or `callApi("stream", { agent, request }, { onEvent, signal })`. */
export function callApi<N extends CallName>(
  name: N,
  params: ParamsOf<N>,
  { signal, onEvent }: ApiCallOptions<N> = {},
): Promise<ResultOf<N>> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const id = ++lastId;
    connection ??= open();
    const opened = connection;
    const send = (frame: PageFrame): void => void opened.then((socket) => socket.send(stringifyJson(frame)));
    const cancel = (): void => {
      listeners.delete(id);
      send({ id, cancel: true });
      reject(signal?.reason);
    };
    signal?.addEventListener("abort", cancel);
    listeners.set(id, (frame) => {
      if ("event" in frame) return onEvent?.(frame.event as EventOf<N>);
      listeners.delete(id);
      signal?.removeEventListener("abort", cancel);
      if ("error" in frame) reject(new ApiError(frame.error));
      else resolve(frame.result as ResultOf<N>);
    });
    send({ id, name, params, visitor });
  });
}

/** The file that a part names by URL, as `application/octet-stream`. */
export async function fetchFile(file: FileRequest, signal?: AbortSignal): Promise<Blob> {
  const headers = { "content-type": "application/json" };
  const body = JSON.stringify({ ...file, visitor });
  const response = await fetch("/api/file", { method: "POST", headers, body, signal });
  if (!response.ok) throw new ApiError(await response.json());
  return response.blob();
}
