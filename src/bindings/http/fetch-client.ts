import { failureOf, type HttpCall, type HttpClient, type HttpReply } from "./client.ts";

/** HTTP through `fetch`, whose own timeouts apply. */
export function fetchClient(fetch: typeof globalThis.fetch): HttpClient {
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
