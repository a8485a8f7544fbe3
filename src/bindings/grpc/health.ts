/** `grpc.health.v1`, which says what `/readyz` says. Probes carry no credentials, so anyone may call it. */
import { type Metadata, type Server, ServerInterceptingCall, status } from "@grpc/grpc-js";
import { HealthImplementation, service } from "grpc-health-check";
import type { CallListener, LimitedCall } from "./limited-call.ts";
import { SERVICE, SERVICE_03 } from "./service.ts";

/** `""` stands for the whole server. */
const NAMES = ["", SERVICE, SERVICE_03];
const PATHS = new Set(Object.values(service).map(({ path }) => path));
const POLL_MS = 1000;
const MAX_WATCHERS = 1000;
/**
 * grpc-js holds a request of any size up to the message limit, so few are read at once. A further call is answered
 * unread, for the whole server, so that slow callers cannot fail a probe.
 */
const READS_AT_ONCE = 4;

export class Health {
  readonly #implementation = new HealthImplementation();
  readonly #isReady: () => Promise<boolean>;
  readonly #watchers = new Set<LimitedCall>();
  #isServing: boolean | undefined;
  #refreshing: Promise<void> | undefined;
  #poll: NodeJS.Timeout | undefined;
  #reads = 0;
  #isClosed = false;

  constructor(isReady: () => Promise<boolean>) {
    this.#isReady = isReady;
  }

  addToServer(server: Pick<Server, "addService">): void {
    this.#implementation.addToServer(server);
  }

  /** Gives nothing for a call to another service. */
  intercept(path: string, call: LimitedCall): ServerInterceptingCall | undefined {
    if (!PATHS.has(path)) return undefined;
    return new PrereadCall(call, (handler) => this.#listenerFor(call, handler, path === service.Watch?.path));
  }

  /** Watchers are told, and their calls end, so that their connections can close. */
  close(): void {
    this.#isClosed = true;
    this.#report(false);
    setImmediate(() => {
      for (const call of this.#watchers)
        call.sendStatus({ code: status.UNAVAILABLE, details: "The server is closing" });
    });
  }

  /** Reads the one request, and gives it to the library's handler once the status is up to date. */
  #listenerFor(call: LimitedCall, handler: CallListener, isWatch: boolean): CallListener {
    let state: "reading" | "read" | "ended" = "read";
    const answer = async (name: string): Promise<void> => {
      await this.#refresh();
      if (state === "ended") return;
      // The library keeps each name that is watched, and repeats it in an error.
      handler.onReceiveMessage({ service: NAMES.includes(name) ? name : "unknown" });
      handler.onReceiveHalfClose();
    };
    return {
      onReceiveMetadata: (metadata: Metadata) => {
        handler.onReceiveMetadata(metadata);
        if (isWatch && !this.#watch(call)) {
          call.sendStatus({ code: status.RESOURCE_EXHAUSTED, details: "Too many are watching. Call Check." });
        } else if (this.#reads < READS_AT_ONCE) {
          this.#reads++;
          state = "reading";
          call.caller = "health";
          call.startRead();
        } else {
          void answer("");
        }
      },
      onReceiveMessage: (request: { service?: string }) => {
        this.#reads--;
        state = "read";
        void answer(request.service ?? "");
      },
      onReceiveHalfClose: () => handler.onReceiveHalfClose(),
      onCancel: () => {
        if (state === "reading") this.#reads--;
        state = "ended";
        this.#unwatch(call);
        handler.onCancel();
      },
    };
  }

  #watch(call: LimitedCall): boolean {
    if (this.#watchers.size >= MAX_WATCHERS) return false;
    this.#watchers.add(call);
    this.#poll ??= setInterval(() => this.#refresh(), POLL_MS).unref();
    return true;
  }

  #unwatch(call: LimitedCall): void {
    this.#watchers.delete(call);
    if (this.#watchers.size > 0) return;
    clearInterval(this.#poll);
    this.#poll = undefined;
  }

  /** Calls that come together share one look at the store. */
  #refresh(): Promise<void> {
    this.#refreshing ??= this.#isReady().then((isReady) => {
      this.#refreshing = undefined;
      this.#report(isReady && !this.#isClosed);
    });
    return this.#refreshing;
  }

  #report(isServing: boolean): void {
    if (isServing === this.#isServing) return;
    this.#isServing = isServing;
    for (const name of NAMES) this.#implementation.setStatus(name, isServing ? "SERVING" : "NOT_SERVING");
  }
}

/** A call whose handler reads nothing itself, and is told of the request by another listener. */
class PrereadCall extends ServerInterceptingCall {
  readonly #call: LimitedCall;
  readonly #wrap: (handler: CallListener) => CallListener;

  constructor(call: LimitedCall, wrap: (handler: CallListener) => CallListener) {
    super(call);
    this.#call = call;
    this.#wrap = wrap;
  }

  override start(handler: CallListener): void {
    this.#call.start(this.#wrap(handler));
  }

  override startRead(): void {}
}
