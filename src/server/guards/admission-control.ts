import ipaddr from "ipaddr.js";
import type { InboundCall } from "../../bindings/endpoint.ts";
import { A2AError } from "../../protocol/errors.ts";
import { unauthenticated } from "../../security/authenticate.ts";
import type { Scheme } from "../../security/scheme.ts";
import type { Clock } from "../../system/clock.ts";
import type { Logger } from "../../system/logger.ts";
import type { Config } from "../options.ts";
import { Audit } from "./audit.ts";
import { OpenStreams } from "./open-streams.ts";
import { RateLimiter } from "./rate-limiter.ts";

type AdmissionOptions = Pick<Config, "limits" | "audit" | "addressHeader" | "url">;

/** What the agents of one server share in letting calls in: the rates, the open streams and the audit trail. */
export class AdmissionControl {
  readonly audit: Audit;
  readonly streams: OpenStreams;
  readonly #options: AdmissionOptions;
  readonly #logger: Logger;
  readonly #calls: RateLimiter | undefined;
  readonly #failures: RateLimiter | undefined;
  readonly #outages: RateLimiter;

  constructor(options: AdmissionOptions, { now }: Clock, logger: Logger) {
    const { callsPerMinute, failuresPerMinute } = options.limits;
    const limiter = (limit: number): RateLimiter | undefined =>
      limit < Infinity ? new RateLimiter(limit, now) : undefined;
    this.audit = new Audit(options.audit, logger, now);
    this.streams = new OpenStreams(options.limits);
    this.#options = options;
    this.#logger = logger;
    this.#calls = limiter(callsPerMinute);
    this.#failures = limiter(failuresPerMinute < Infinity ? failuresPerMinute : callsPerMinute);
    this.#outages = new RateLimiter(1, now);
  }

  /** Behind a proxy the socket's address is everyone's, and limiting it would let one caller lock all others out. */
  addressOf(inbound: InboundCall): string | undefined {
    const { addressHeader, url } = this.#options;
    if (addressHeader === undefined && url !== undefined) return undefined;
    // A proxy appends the address that it saw. Whatever comes before is the caller's word.
    const text = addressHeader === undefined ? inbound.address : inbound.header(addressHeader)?.split(",").at(-1);
    const address = text?.trim().replace(/^([\d.]+):\d+$|^\[(.*)\](?::\d+)?$/, "$1$2");
    return address !== undefined && ipaddr.isValid(address) ? ipaddr.process(address).toString() : undefined;
  }

  /** Gives what `identify` finds. An address that has failed too often is refused first, or it could go on guessing. */
  async authenticate<T>(
    inbound: InboundCall,
    { agent, schemes }: { agent?: string; schemes: readonly Scheme<unknown>[] },
    identify: () => Promise<T | undefined>,
  ): Promise<T> {
    const network = this.#failures && this.#networkOf(inbound);
    try {
      if (network)
        throwIfLimited(this.#failures?.retryAfter(network), "Too many calls from your address failed to authenticate");
      const found = await identify();
      if (found) return found;
      throw unauthenticated(schemes, inbound);
    } catch (error) {
      const code = error instanceof A2AError ? error.code : undefined;
      // Many verifiers refuse by throwing, and that is a failed guess too.
      if (network && code !== "RATE_LIMITED" && code !== "UNAVAILABLE") this.#failures?.consume(network);
      this.audit.failed({ agent, address: this.addressOf(inbound) }, error);
      if (code === "UNAVAILABLE" && this.#outages.retryAfter("") === 0) {
        this.#outages.consume("");
        this.#logger.error({ err: Object(error).cause ?? error, agent }, "Credentials cannot be checked");
      }
      throw error;
    }
  }

  /** Counts a call against its caller or, without one, against its address. @throws RATE_LIMITED */
  countCall(inbound: InboundCall, agent: string, caller: string): void {
    const key = this.#calls && (caller || this.#networkOf(inbound));
    if (!key) return;
    throwIfLimited(this.#calls?.retryAfter(agent + key), "You are over this agent's rate limit");
    this.#calls?.consume(agent + key);
  }

  /** One IPv6 subscriber has a whole /64. */
  #networkOf(inbound: InboundCall): string | undefined {
    const address = this.addressOf(inbound);
    if (address === undefined) return undefined;
    return `@${address.includes(":") ? ipaddr.IPv6.parse(address).parts.slice(0, 4) : address}`;
  }
}

function throwIfLimited(retryAfter: number | undefined, why: string): void {
  if (retryAfter) throw new A2AError("RATE_LIMITED", `${why}. Try again in ${retryAfter} s.`, { retryAfter });
}
