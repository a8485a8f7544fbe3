import type { Webhook, WebhookUpdate } from "../../store/ports/index.ts";
import { Batcher } from "../../system/batcher.ts";
import { Budget } from "../../system/budget.ts";
import { atMost } from "../../system/clock.ts";
import { Loop } from "../../system/loop.ts";
import type { TaskContext } from "../context.ts";
import { Delivery } from "./delivery.ts";
import { partsOfReceiver } from "./receiver.ts";

const AT_ONCE = 1024;
/** Far below the total, so that receivers that hang cannot take every place. */
const AT_ONCE_TO_ONE_RECEIVER = 32;
/**
 * How much of large events is on its way at once. Each takes several times its size in memory. One receiver gets a
 * quarter, and one authenticated caller so much that the largest event of another still fits.
 */
const LARGE_EVENTS_SIZE = 64 * 2 ** 20;

/** The deliveries under way for one receiver or caller. It is forgotten with the last of them. */
interface Usage {
  deliveries: number;
  readonly largeEvents: Budget;
}

/** Finds the webhooks that have something to deliver, and runs a delivery for each. */
export class Outbox {
  readonly #context: TaskContext;
  readonly #loop: Loop;
  readonly #updates: Batcher<WebhookUpdate, boolean>;
  readonly #active = new Map<string, { readonly delivery: Delivery; readonly done: Promise<void> }>();
  readonly #byReceiver = new Map<string, Usage>();
  readonly #byCaller = new Map<string, Usage>();
  /** The receivers with a webhook due that was not started, because its caller has too many deliveries under way. */
  readonly #passedOver = new Set<string>();
  readonly #largeEvents = new Budget(LARGE_EVENTS_SIZE, 3);
  #closed = false;
  #started = 0;

  constructor(context: TaskContext) {
    this.#context = context;
    this.#updates = new Batcher(context.clock, (updates) => context.store.updateWebhooks(updates));
    this.#loop = new Loop(context, "Looking for webhooks to call", () => this.#round());
    this.#loop.within(0);
  }

  /** A task with a webhook has new entries. */
  poke(): void {
    this.#loop.within(0);
  }

  /** Resolves once every webhook that is due has had its try. */
  async settle(): Promise<void> {
    for (let started = -1; started !== this.#started; ) {
      started = this.#started;
      await this.#idle();
      await this.#loop.now();
    }
  }

  /** Goes on for up to `grace` with what is due now. The rest stays in the store. */
  async close(grace: number): Promise<void> {
    await this.#loop.stop();
    if (grace > 0)
      await atMost(
        this.#context.clock,
        grace,
        this.#flush().catch(() => {}),
      );
    this.#closed = true;
    for (const { delivery } of this.#active.values()) delivery.stop();
    if (grace > 0) await atMost(this.#context.clock, grace, this.#idle());
  }

  #idle(): Promise<unknown> {
    return Promise.all([...this.#active.values()].map(({ done }) => done));
  }

  async #flush(): Promise<void> {
    do {
      await this.#idle();
      if (!this.#closed) await this.#round();
    } while (this.#active.size > 0);
  }

  async #round(): Promise<number> {
    const { store, agentId: agent, poll } = this.#context;
    const limit = Math.min(AT_ONCE - this.#active.size, 256);
    if (limit <= 0) return poll;
    for (const receiver of this.#passedOver) if (this.#callerHasRoom(receiver)) this.#passedOver.delete(receiver);
    const except = [...this.#passedOver];
    for (const [receiver, { deliveries }] of this.#byReceiver)
      if (deliveries >= AT_ONCE_TO_ONE_RECEIVER) except.push(receiver);
    const upcoming = await store.dueWebhooks({ agent, horizon: poll, limit, except });
    const before = this.#started + this.#passedOver.size;
    for (const webhook of upcoming) if (webhook.dueIn <= 0) this.#start(webhook);
    if (upcoming.length === limit && this.#started + this.#passedOver.size > before) return 0;
    return upcoming.find(({ dueIn }) => dueIn > 0)?.dueIn ?? poll;
  }

  /** A caller never has more places than are free, so however many of its receivers hang, some are left for others. */
  #callerHasRoom(receiver: string): boolean {
    const { caller } = partsOfReceiver(receiver);
    return caller === "" || (this.#byCaller.get(caller)?.deliveries ?? 0) < AT_ONCE - this.#active.size;
  }

  #start(webhook: Webhook): void {
    const { receiver: name } = webhook;
    const key = `${webhook.taskId} ${webhook.id}`;
    const isReceiverBusy = (this.#byReceiver.get(name)?.deliveries ?? 0) >= AT_ONCE_TO_ONE_RECEIVER;
    if (this.#closed || this.#active.has(key) || isReceiverBusy) return;
    if (!this.#callerHasRoom(name)) return void this.#passedOver.add(name);
    const { caller } = partsOfReceiver(name);
    const ofReceiver = begin(this.#byReceiver, name, () => new Budget(LARGE_EVENTS_SIZE / 4, 1));
    const callersPart = caller === "" ? Infinity : 0.7 * LARGE_EVENTS_SIZE;
    const ofCaller = begin(this.#byCaller, caller, () => new Budget(callersPart, 2));
    this.#started++;
    const save = (update: WebhookUpdate): Promise<boolean> => this.#updates.submit([key], () => update);
    const delivery = new Delivery(this.#context, webhook, save, (size, work) =>
      ofReceiver.run(size, () => ofCaller.run(size, () => this.#largeEvents.run(size, work))),
    );
    const done = delivery
      .run()
      .finally(() => {
        this.#active.delete(key);
        end(this.#byCaller, caller);
        end(this.#byReceiver, name);
      })
      .then(
        () => this.poke(),
        (err: unknown) =>
          this.#context.logger.warn({ err, taskId: webhook.taskId }, "A webhook's delivery was cut short"),
      );
    this.#active.set(key, { delivery, done });
  }
}

/** Counts a delivery, and gives the budget for its large events. */
function begin(usages: Map<string, Usage>, key: string, newBudget: () => Budget): Budget {
  const usage = usages.get(key) ?? { deliveries: 0, largeEvents: newBudget() };
  usage.deliveries++;
  usages.set(key, usage);
  return usage.largeEvents;
}

function end(usages: Map<string, Usage>, key: string): void {
  const usage = usages.get(key);
  if (usage && --usage.deliveries === 0) usages.delete(key);
}
