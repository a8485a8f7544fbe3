import { type Backoff, backoffDelay } from "../../protocol/backoff.ts";
import { stringifyJson } from "../../protocol/json-numbers.ts";
import type { StreamResponse } from "../../protocol/schema.ts";
import { TOKEN_HEADER } from "../../security/signatures/webhook-token.ts";
import type { Page, Row, Webhook, WebhookUpdate } from "../../store/ports/index.ts";
import { uuidFrom } from "../../system/ids.ts";
import type { Carrier } from "../../telemetry/spans.ts";
import { telemetry } from "../../telemetry/switch.ts";
import { type Payload, RENEWALS, type TaskContext } from "../context.ts";
import { type Entry, toEvent } from "../entries.ts";
import { decodeRow } from "../rows.ts";
import { WHOLE } from "../views.ts";
import { readConfig, type StoredConfig } from "./configs.ts";
import { partsOfReceiver } from "./receiver.ts";

const CALL_TIMEOUT = 15_000;
const RETRIES: Backoff = { initial: 500, max: 5 * 60 * 1000 };
const GIVE_UP_AFTER = 24 * 60 * 60 * 1000;
/** So much may be read without room in the budget for large events. */
const PAGE = { rows: 16, size: 64 * 1024 };

/** Runs `work` once there is room in memory for events of this size. */
type WithRoomFor = (size: number, work: () => Promise<void>) => Promise<void>;

/** Takes one webhook under a lease, posts a page of its task's log in order, and hands it back. */
export class Delivery {
  readonly #context: TaskContext;
  readonly #webhook: Webhook;
  readonly #update: (update: WebhookUpdate) => Promise<boolean>;
  readonly #withRoomFor: WithRoomFor;
  #stopped = false;
  #call: AbortController | undefined;
  #fence: number;
  #progress: Pick<Webhook, "position" | "failures" | "failingSince">;
  #saving = Promise.resolve(true);

  constructor(
    context: TaskContext,
    webhook: Webhook,
    update: (update: WebhookUpdate) => Promise<boolean>,
    withRoomFor: WithRoomFor,
  ) {
    this.#context = context;
    this.#withRoomFor = withRoomFor;
    this.#webhook = webhook;
    this.#update = update;
    this.#fence = webhook.fence;
    this.#progress = { position: webhook.position, failures: webhook.failures, failingSince: webhook.failingSince };
  }

  async run(): Promise<void> {
    const { store, webhookEncoders } = this.#context;
    const { taskId } = this.#webhook;
    const config = readConfig(this.#webhook.config);
    if (!config) return this.#retryLater("its stored config is damaged");
    const after = this.#progress.position;
    const page = await store.read(taskId, { after, ...PAGE });
    if (!page) return;
    const largeRow = page.rows.length === 0 ? page.nextSize : undefined;
    // An encoder may post the whole task with each event.
    const size = webhookEncoders?.[config.version ?? ""] ? page.head.size : (largeRow ?? 0);
    if (size <= PAGE.size && largeRow === undefined) return this.#deliver(config, page);
    await this.#withRoomFor(size, async () => {
      if (this.#stopped) return;
      const whole = largeRow === undefined ? page : await store.read(taskId, { after, rows: 1, size: largeRow });
      if (whole) await this.#deliver(config, whole);
    });
  }

  async #deliver(config: StoredConfig, { head, rows }: Page): Promise<void> {
    const { lease } = this.#context;
    for (const row of rows) {
      const entries = this.#entriesOf(row);
      for (const [index, entry] of entries.entries()) {
        const position = row.position - entries.length + index + 1;
        if (position <= this.#progress.position) continue;
        const event = entry && toEvent(entry, position, head.id, head.contextId);
        const payload = event && (await this.#encode(config, event));
        if (payload) {
          // Saving before each call takes the lease, records the call before, and notices a webhook that was deleted.
          if (!(await this.#save(lease))) return;
          const failure = await this.#post(config, payload, position);
          if (failure) return this.#retryLater(failure);
        }
        this.#progress = { position, failures: 0, failingSince: 0 };
      }
    }
    await this.#save("idle");
  }

  /** Cuts the call under way, and leaves the webhook due for another process. */
  stop(): void {
    this.#stopped = true;
    this.#call?.abort();
  }

  /** A damaged row is passed over, or the end of its task would never be told. */
  #entriesOf(row: Row): readonly (Entry | undefined)[] {
    try {
      return decodeRow(row).entries;
    } catch (err) {
      const { taskId } = this.#webhook;
      this.#context.logger.error({ err, taskId }, "A webhook misses events, because its task's stored log is damaged");
      return [undefined];
    }
  }

  async #encode({ version = "" }: StoredConfig, event: StreamResponse): Promise<Payload | undefined> {
    const { store, views, webhookEncoders } = this.#context;
    const encode = webhookEncoders?.[version];
    if (!encode) return { contentType: "application/a2a+json", body: stringifyJson(event) };
    return encode(event, async () => {
      const [view] = await views.of(await store.heads([this.#webhook.taskId]), WHOLE);
      return view?.fold.snapshot();
    });
  }

  async #headers(
    { token, authentication }: StoredConfig,
    target: URL,
    { contentType, body }: Payload,
    position: number,
  ): Promise<Record<string, string>> {
    const { taskId, id } = this.#webhook;
    const jti = uuidFrom(`${taskId} ${position} ${id}`);
    const jwt = await this.#context.keyring.sign({ aud: target.href, jti, taskId }, body);
    const headers: Record<string, string> = {
      "content-type": contentType,
      "webhook-id": jti,
      [TOKEN_HEADER]: jwt,
    };
    if (token) headers["x-a2a-notification-token"] = token;
    if (authentication) {
      // Bearer with no credentials is how the spec's guide has a caller ask for the agent's own JWT.
      const { scheme, credentials = /^bearer$/i.test(scheme) ? jwt : "" } = authentication;
      headers.authorization = `${scheme} ${credentials}`.trim();
    }
    return headers;
  }

  /** Gives what went wrong, if anything did. */
  async #post(config: StoredConfig, payload: Payload, position: number): Promise<string | undefined> {
    const { clock, outbound, lease } = this.#context;
    const target = new URL(config.url);
    if (this.#stopped) return "stopped";
    const call = new AbortController();
    this.#call = call;
    const giveUpAt = clock.now() + CALL_TIMEOUT;
    const stop = (): void => this.stop();
    const watch = (): (() => void) =>
      clock.after(Math.min(lease / RENEWALS, giveUpAt - clock.now()), () => {
        if (clock.now() >= giveUpAt) return call.abort(new Error(`no answer within ${CALL_TIMEOUT / 1000} seconds`));
        this.#save(lease).then((held) => held || stop(), stop);
        cancelWatch = watch();
      });
    let cancelWatch = watch();
    try {
      const headers = await this.#headers(config, target, payload, position);
      call.signal.throwIfAborted();
      const post = (trace?: Carrier): Promise<number> =>
        outbound.post(target, trace ? { ...headers, ...trace } : headers, payload.body, call.signal);
      const posted = { taskId: this.#webhook.taskId, origin: target.origin, failures: this.#progress.failures };
      const status = await (telemetry?.posting(posted, config.trace, post) ?? post());
      return status >= 200 && status < 300 ? undefined : `HTTP ${status}`;
    } catch (error) {
      return String(error);
    } finally {
      cancelWatch();
    }
  }

  async #retryLater(failure: string): Promise<void> {
    const { clock, logger, store } = this.#context;
    const { taskId, id, receiver } = this.#webhook;
    const { origin } = partsOfReceiver(receiver);
    if (this.#stopped) return void (await this.#save(0));
    const { position, failures, failingSince } = this.#progress;
    this.#progress = { position, failures: failures + 1, failingSince: failingSince || clock.now() };
    if (!(await this.#save(backoffDelay(RETRIES, failures)))) return;
    if (failures === 0)
      logger.warn({ taskId, origin, failure }, "A webhook call failed, and will be tried again for 24 hours");
    if (clock.now() - this.#progress.failingSince < GIVE_UP_AFTER) return;
    logger.error({ taskId, origin, failure }, "A webhook has failed for 24 hours, and was deleted");
    await store.deleteWebhook(taskId, id);
  }

  /** Saves follow one another, since each raises the fence. False once the webhook is gone or someone else's. */
  #save(dueIn: WebhookUpdate["dueIn"]): Promise<boolean> {
    const { taskId, id } = this.#webhook;
    this.#saving = this.#saving.then(
      (held) => held && this.#update({ taskId, id, ifFence: this.#fence++, dueIn, ...this.#progress }),
    );
    return this.#saving;
  }
}
