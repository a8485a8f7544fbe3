/**
 * The gateway's records. Each task at an agent has a task in the gateway's store, with an id of its own, its owner, the
 * agent's ids, and what the gateway has seen of it. So lists, webhooks and retention work on them as on any task.
 */

import { encodeWebhook03 } from "../../bindings/v03/webhooks.ts";
import { eventsBetween } from "../../client/messages/catch-up.ts";
import { taskNotFound } from "../../protocol/errors.ts";
import type { TaskFold } from "../../protocol/fold.ts";
import { isUuid } from "../../protocol/repeats.ts";
import type { Task } from "../../protocol/schema.ts";
import { isTerminal } from "../../protocol/states.ts";
import { OutboundGuard } from "../../security/outbound.ts";
import { reportingFailures } from "../../server/store-failures.ts";
import type { Owner, Store } from "../../store/ports/index.ts";
import { digest, uuidFrom } from "../../system/ids.ts";
import type { TaskContext } from "../../tasks/context.ts";
import type { Entry } from "../../tasks/entries.ts";
import { type OpenTasks, openTasks } from "../../tasks/open.ts";
import { owns } from "../../tasks/ownership.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import { fileReceipt, updateRelayed, type Write } from "../../tasks/transitions.ts";
import { ONLY_LINKS } from "../../tasks/views.ts";
import type { WebhookOperations } from "../../tasks/webhooks/configs.ts";
import { Keyring } from "../../tasks/webhooks/keyring.ts";
import { urlAt } from "../card.ts";
import type { GatewayContext } from "../context.ts";
import type { GatewayAgent } from "../directory.ts";
import { IdMap } from "./id-map.ts";

/** All agents' records are under one name, so that one query finds what is due, however many agents there are. */
const GATEWAY = "urn:holdfast:gateway";
const SALT = "gateway-salt";
const YEAR = 365 * 24 * 60 * 60 * 1000;

/** The agent is part of the tenant's key. This is part of the store's format. */
export function ownerAt({ slug, id }: GatewayAgent, { tenant, caller }: Owner): Owner {
  return { agent: GATEWAY, tenant: `${slug} ${id} ${tenant}`, caller };
}

export const slugIn = ({ tenant }: Owner): string => tenant.slice(0, tenant.indexOf(" "));

export const isAt = (agent: GatewayAgent, { tenant }: Owner): boolean =>
  tenant.startsWith(`${agent.slug} ${agent.id} `);

export function idMapOf({ id, contextId, relayed }: TaskRecord): IdMap {
  if (!relayed) throw new Error(`The record of task ${id} does not say which of the agent's tasks it is`);
  return new IdMap(id, contextId, relayed);
}

export class TaskRecords {
  readonly context: TaskContext;
  readonly webhooks: WebhookOperations;
  readonly #gateway: GatewayContext;
  readonly #salt: string;
  readonly #outbound: OutboundGuard;
  readonly #tasks: OpenTasks;
  readonly #keyrings = new Map<string, Keyring>();

  static async open(gateway: GatewayContext): Promise<TaskRecords> {
    await gateway.store.swapSetting(SALT, undefined, crypto.randomUUID());
    const salt = await gateway.store.setting(SALT);
    if (salt === undefined) throw new Error("The store lost a setting that was just made");
    return new TaskRecords(gateway, reportingFailures(gateway.store, gateway.logger), salt);
  }

  private constructor(gateway: GatewayContext, store: Store, salt: string) {
    const { clock, logger, config, options } = gateway;
    this.#gateway = gateway;
    this.#salt = salt;
    this.#outbound = new OutboundGuard({ allowHosts: options.webhookHosts, resolve: options.resolve });
    this.#tasks = openTasks({
      agentId: GATEWAY,
      store,
      clock,
      logger,
      poll: 250,
      limits: config.limits,
      lease: config.lease,
      retention: config.retention,
      outbound: this.#outbound,
      webhookEncoders: { "0.3": encodeWebhook03 },
      keyring: {
        sign: async (about, body) => {
          const [head] = await store.heads([about.taskId]);
          return this.keyring(head && slugIn(head)).sign(about, body);
        },
      },
    });
    this.context = this.#tasks.context;
    this.webhooks = this.#tasks.webhooks;
  }

  /** All agents have the same keys, and each is its own issuer. */
  keyring(slug = ""): Keyring {
    const url = (): string => urlAt(this.#gateway, slug);
    const keyring = this.#keyrings.get(slug) ?? new Keyring({ ...this.context, url }, GATEWAY);
    this.#keyrings.set(slug, keyring);
    return keyring;
  }

  async rotateKeys(revoke: boolean): Promise<void> {
    await this.keyring().rotate(revoke);
    // Each holds a copy of the keys as they were.
    this.#keyrings.clear();
  }

  /** An id for the agent. It is the same on every replica, and nobody else can work it out. */
  upstreamId(key: string): string {
    return uuidFrom(this.#salt + key);
  }

  /** An id for the record of an agent's task, which every replica arrives at without asking the others. */
  idOfRecord({ tenant, caller }: Owner, theirTaskId: string): string {
    return this.upstreamId(JSON.stringify(["record", tenant, caller, theirTaskId]));
  }

  /** @throws TASK_NOT_FOUND, alike for a task that does not exist and for one that is someone else's. */
  async load(id: string, owner: Owner): Promise<TaskRecord> {
    const loaded = isUuid(id) ? await this.context.log.load(id) : undefined;
    if (loaded && owns(owner, loaded.head)) return loaded.record;
    throw taskNotFound(id);
  }

  /** The agent's id for a context of this owner: the one that it gave or, for a new context, one to propose. */
  async upstreamContextId(owner: Owner, contextId: string): Promise<string> {
    const { store, views } = this.context;
    const [latest] = await views.of(await store.list({ ...owner, contextId, limit: 1 }), ONLY_LINKS);
    const key = contextKey(owner, contextId);
    return latest?.relayed?.contextId ?? (await store.receipt(key)) ?? this.upstreamId(key);
  }

  /** For a context that has only had bare replies, and so has no task to be found by. */
  async saveContextId(owner: Owner, contextId: string, theirs: string): Promise<void> {
    const receipt = {
      key: contextKey(owner, contextId),
      value: theirs,
      ttl: this.context.retention ?? YEAR,
      scope: owner,
    };
    await this.context.log.commit(fileReceipt(receipt));
  }

  /** The entries that take a record from `seen` to `task`. */
  entriesBetween(seen: TaskFold, task: Task): Entry[] {
    const entries = eventsBetween(seen, task).flatMap(({ statusUpdate, artifactUpdate }): Entry[] => {
      if (statusUpdate) return [{ status: { timestamp: this.context.ids.time().timestamp, ...statusUpdate.status } }];
      if (!artifactUpdate) return [];
      const { artifact, append, lastChunk } = artifactUpdate;
      return [{ artifact, append: append || undefined, lastChunk: lastChunk || undefined }];
    });
    if (task.metadata && entries.length > 0) entries.unshift({ annotation: task.metadata });
    return entries;
  }

  /** Records what is new in `task`, unless someone else has written since `record` was read. */
  async update(record: TaskRecord, task: Task): Promise<void> {
    const write = this.#writeOf(record, task);
    if (write) await this.context.log.commit(write);
  }

  /** Like `update`, for a state that nothing recorded can be newer than. */
  async updateLatest(task: Task): Promise<void> {
    const { log } = this.context;
    await log.commitCurrent(async () => {
      const loaded = await log.load(task.id);
      return loaded && this.#writeOf(loaded.record, task);
    });
  }

  #writeOf(record: TaskRecord, task: Task): Write | undefined {
    const entries = isTerminal(record.state) ? [] : this.entriesBetween(record.fold, task);
    return entries.length > 0 ? updateRelayed(record, entries, {}, this.context.ids.time()) : undefined;
  }

  async close(): Promise<void> {
    await this.#tasks.close(this.#gateway.config.drain);
    await this.#outbound.close();
  }
}

function contextKey({ tenant, caller }: Owner, contextId: string): string {
  return digest(JSON.stringify([GATEWAY, tenant, caller, contextId]));
}
