import { failureOf, type HttpCall, type HttpClient, type HttpReply } from "./client.ts";

/** As much of `fetch` as is used here, so that undici's fits too. */
type Fetch = (
  url: string,
  init: Pick<HttpCall, "method" | "headers" | "body" | "signal"> & { redirect: "manual" },
) => Promise<{
  status: number;
  headers: Pick<Headers, "get">;
  body: { getReader(): { read(): Promise<{ value?: Uint8Array }>; cancel(): Promise<void> } } | null;
}>;

/** HTTP through `fetch`, whose own timeouts apply. */
export function fetchClient(fetch: Fetch): HttpClient {
  return {
    async send(call: HttpCall): Promise<HttpReply> {
      const { method, origin, path, headers, body, signal } = call;
      const fail = (error: unknown): never => {
        throw failureOf(call, error);
      };
      const response = await fetch(origin + path, { method, headers, body, signal, redirect: "manual" }).catch(fail);
      const reader = response.body?.getReader();
      return {
        status: response.status,
        header: (name) => response.headers.get(name) ?? undefined,
        read: async () => (await reader?.read().catch(fail))?.value,
        // Cancelling a body that has failed repeats the failure, which `read` reports.
        cancel: () => void reader?.cancel().catch(() => {}),
      };
    },
  };
}
