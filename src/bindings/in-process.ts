import type { Endpoint, InboundCall } from "./endpoint.ts";
import type { OutboundCall, Transport } from "./transport.ts";

/** As on a wire, the two sides share no object. */
const copy = (value: object): unknown => JSON.parse(JSON.stringify(value));

/** Joins a client to whichever endpoint is current, with no socket between them. */
export function inProcessTransport(current: () => Endpoint): Transport {
  const inboundCallOf = ({ headers }: OutboundCall, signal: AbortSignal): InboundCall => ({
    header: (name) => headers[name],
    signal,
  });
  return {
    async unary(name, request, outbound) {
      const endpoint = current();
      const { signal = new AbortController().signal } = outbound;
      signal.throwIfAborted();
      let abort = (): void => {};
      const aborted = new Promise<never>((_, reject) => {
        abort = () => reject(signal.reason);
      });
      signal.addEventListener("abort", abort);
      try {
        const admitted = await endpoint.admit(inboundCallOf(outbound, signal));
        const reply = await Promise.race([aborted, admitted.unary(name, copy(request))]);
        if (admitted.extensions.length > 0) outbound.onExtensions?.([...admitted.extensions]);
        return copy(reply);
      } catch (error) {
        throw signal.aborted ? signal.reason : endpoint.expose(error);
      } finally {
        signal.removeEventListener("abort", abort);
      }
    },

    async *stream(name, request, outbound) {
      const endpoint = current();
      const { signal = new AbortController().signal } = outbound;
      signal.throwIfAborted();
      try {
        const admitted = await endpoint.admit(inboundCallOf(outbound, signal));
        let first = true;
        for await (const event of admitted.stream(name, copy(request))) {
          if (first && admitted.extensions.length > 0) outbound.onExtensions?.([...admitted.extensions]);
          first = false;
          yield [copy(event)];
        }
      } catch (error) {
        throw endpoint.expose(error);
      }
      signal.throwIfAborted();
    },
  };
}
