import { OrderedMap } from "@js-sdsl/ordered-map";
import type { TaskState } from "../../protocol/schema.ts";
import { isTerminal } from "../../protocol/states.ts";
import type { Applied, Change, ListFilter, Owner, Removal, WebhookUpdate } from "../ports/index.ts";
import { Contexts } from "./contexts.ts";
import { OwnerTasks } from "./lists.ts";
import { Log } from "./log.ts";
import type { ReceiptRecord, StoredTask } from "./records.ts";
import { TaskSchedule, WebhookSchedule } from "./schedule.ts";

/** The indexes of one agent. */
interface AgentTables {
  readonly schedule: TaskSchedule;
  readonly webhooks: WebhookSchedule;
  /** By caller, then by tenant. */
  readonly owners: Map<string, Map<string, OwnerTasks>>;
  /** How many tasks are in each state that is not terminal. */
  readonly unfinished: Map<TaskState, number>;
}

/** The memory store's data, and every write to it. */
export class Tables {
  readonly tasks = new Map<string, StoredTask>();
  readonly receipts = new Map<string, ReceiptRecord>();
  readonly agents = new Map<string, AgentTables>();
  readonly contexts = new Contexts();
  /** Tasks to which nothing more is owed, and receipts without a task, in the order in which they became so. */
  readonly #droppable = new OrderedMap<number, StoredTask | ReceiptRecord>();
  #droppableBytes = 0;
  #lastDropOrder = 0;
  /** Many agents are never asked for a context's tasks, so that index is begun by the first query. */
  #indexesContexts = false;

  apply(change: Change, now: number): Applied | undefined {
    const { taskId, create, status, receipt } = change;
    const rival = receipt && this.receipts.get(receipt.key);
    if (rival && rival.expiresAt > now) return undefined;

    let task: StoredTask | undefined;
    if (taskId !== undefined) {
      task = this.tasks.get(taskId);
      if (create ? task : !(task && guardsHold(change, task, now))) return undefined;
      if (create && change.sole && this.contexts.soleTask(create)) return undefined;
      if (create && status) task = this.#create(taskId, create, status);
      if (task && change.sole) this.contexts.of(task).sole = task;
    }
    if (rival) this.#dropReceipt(rival);
    if (!task) {
      if (receipt) this.#allowDrop(this.#file(receipt, now));
      return { position: 0, fence: 0, hooked: false };
    }
    this.#preventDrop(task);
    this.#change(task, change, now);
    this.#review(task);
    return { position: task.position, fence: task.fence, hooked: task.webhooks !== undefined };
  }

  setContextValue(id: string, fence: number, key: string, value: string | undefined): boolean {
    const task = this.tasks.get(id);
    if (task?.fence !== fence) return false;
    const { values } = this.contexts.of(task);
    this.#preventDrop(task);
    task.bytes += Math.max((value?.length ?? 0) - (values.get(key)?.length ?? 0), 0);
    this.#review(task);
    if (value === undefined) values.delete(key);
    else values.set(key, value);
    return true;
  }

  updateWebhook(update: WebhookUpdate, now: number): boolean {
    const task = this.tasks.get(update.taskId);
    const webhook = task?.webhooks?.get(update.id);
    if (!task || webhook?.fence !== update.ifFence) return false;
    webhook.fence++;
    webhook.position = update.position;
    webhook.failures = update.failures;
    webhook.failingSince = update.failingSince;
    const whenIdle = update.position < task.position ? now : undefined;
    this.#agent(task).webhooks.set(webhook, update.dueIn === "idle" ? whenIdle : now + update.dueIn);
    this.#review(task);
    return true;
  }

  deleteWebhook(taskId: string, id: string): void {
    const task = this.tasks.get(taskId);
    const webhook = task?.webhooks?.get(id);
    if (!task || !webhook) return;
    this.#agent(task).webhooks.set(webhook, undefined);
    task.webhooks?.delete(id);
    this.#review(task);
  }

  remove(removal: Removal, limit: number): number {
    const chosen: StoredTask[] = [];
    for (const task of "caller" in removal ? this.tasksOfCaller(removal) : this.#finishedBefore(removal)) {
      if (chosen.length >= limit) break;
      chosen.push(task);
    }
    for (const task of chosen) {
      this.#dropTask(task);
      for (const receipt of task.receipts ?? [])
        if (this.receipts.get(receipt.key) === receipt) this.#allowDrop(receipt);
    }
    if ("caller" in removal && !this.agents.get(removal.agent)?.owners.has(removal.caller)) {
      this.dropReceipts(({ scope }) => scope.agent === removal.agent && scope.caller === removal.caller, Infinity);
    }
    return chosen.length;
  }

  dropReceipts(test: (receipt: ReceiptRecord) => boolean, limit: number): number {
    let dropped = 0;
    for (const receipt of this.receipts.values()) {
      if (dropped >= limit) break;
      if (!test(receipt)) continue;
      this.#dropReceipt(receipt);
      dropped++;
    }
    return dropped;
  }

  /** Drops the oldest of what is finished until the rest fits. The newest stays, however large, to be read. */
  trim(maxCount: number, maxBytes: number): void {
    const droppable = this.#droppable;
    while (droppable.size() > maxCount || this.#droppableBytes > maxBytes) {
      const oldest = droppable.front()?.[1];
      if (!oldest || droppable.size() === 1) return;
      if ("log" in oldest) {
        this.#dropTask(oldest);
        for (const receipt of oldest.receipts ?? []) this.#dropReceipt(receipt);
      } else this.#dropReceipt(oldest);
    }
  }

  tasksFor(filter: ListFilter): OwnerTasks | undefined {
    if (filter.contextId !== undefined && !this.#indexesContexts) {
      this.#indexesContexts = true;
      for (const task of this.tasks.values()) this.#tasksOf(task)?.addToContext(task);
    }
    return this.#tasksOf(filter);
  }

  #tasksOf({ agent, tenant, caller }: Owner): OwnerTasks | undefined {
    return this.agents.get(agent)?.owners.get(caller)?.get(tenant);
  }

  *tasksOfCaller({ agent, caller }: { agent: string; caller: string }): Generator<StoredTask> {
    for (const owned of this.agents.get(agent)?.owners.get(caller)?.values() ?? []) yield* owned.all();
  }

  *#finishedBefore({ agent, finishedBefore }: { agent: string; finishedBefore: number }): Generator<StoredTask> {
    for (const task of this.tasks.values()) {
      if (task.statusAt < finishedBefore && task.dropOrder !== undefined && task.agent === agent) yield task;
    }
  }

  #create(id: string, create: NonNullable<Change["create"]>, status: NonNullable<Change["status"]>): StoredTask {
    const { agent, tenant, caller, contextId } = create;
    const task: StoredTask = {
      id,
      agent,
      tenant,
      caller,
      contextId,
      state: status.state,
      statusAt: status.at,
      statusRow: 0,
      position: 0,
      start: 0,
      size: 0,
      fence: 1,
      leased: false,
      dueAt: undefined,
      queue: "",
      log: new Log(),
      webhooks: undefined,
      receipts: undefined,
      bytes: 0,
      dropOrder: undefined,
    };
    this.tasks.set(id, task);
    let owned = this.#tasksOf(task);
    if (!owned) {
      const { owners } = this.#agent(task);
      owned = new OwnerTasks();
      owners.set(caller, (owners.get(caller) ?? new Map()).set(tenant, owned));
    }
    owned.add(task);
    if (this.#indexesContexts) owned.addToContext(task);
    this.#count(task, 1);
    return task;
  }

  #change(task: StoredTask, change: Change, now: number): void {
    const { create, receipt, webhook, restart, append, status, assign, renew } = change;
    const { schedule, webhooks } = this.#agent(task);
    if (receipt) {
      const filed = this.#file(receipt, now);
      if (task.receipts) task.receipts.push(filed);
      else task.receipts = [filed];
      task.bytes += filed.bytes;
    }
    if (webhook) {
      const { id, receiver, config } = webhook;
      task.webhooks ??= new Map();
      const known = task.webhooks.get(id);
      if (known) webhooks.set(known, known.dueAt, receiver);
      const kept = known ?? { taskId: task.id, id, receiver, position: task.position, fence: 1, dueAt: undefined };
      task.webhooks.set(id, Object.assign(kept, { config, failures: 0, failingSince: 0 }));
    }
    if (restart) {
      task.start = task.position;
      task.size = restart.size;
    }
    if (status) task.statusRow = 0;
    if (append) {
      task.log.append(append, task.position);
      for (const [index, { count, data }] of append.entries()) {
        task.position += count;
        task.size += data.length;
        task.bytes += data.length;
        if (index === status?.row) task.statusRow = task.position;
      }
      for (const idle of task.webhooks?.values() ?? []) if (idle.dueAt === undefined) webhooks.set(idle, now);
    }
    if (status && !create) {
      this.#count(task, -1);
      this.#tasksOf(task)?.setStatus(task, status.state, status.at);
      this.#count(task, 1);
    }
    if (assign) {
      if (!create) task.fence++;
      schedule.set(task, assign.dueIn === null ? undefined : now + assign.dueIn, assign.leased, assign.queue ?? "");
    } else if (renew !== undefined) schedule.set(task, now + renew);
  }

  #file({ key, value, ttl, scope }: NonNullable<Change["receipt"]>, now: number): ReceiptRecord {
    const receipt = { key, value, expiresAt: now + ttl, scope, bytes: key.length + value.length, dropOrder: undefined };
    this.receipts.set(key, receipt);
    return receipt;
  }

  #count(task: StoredTask, by: 1 | -1): void {
    if (isTerminal(task.state)) return;
    const { unfinished } = this.#agent(task);
    unfinished.set(task.state, (unfinished.get(task.state) ?? 0) + by);
  }

  /** Makes a task the last to be dropped if nothing more is owed to it, and keeps it otherwise. */
  #review(task: StoredTask): void {
    this.#preventDrop(task);
    if (!isTerminal(task.state) || task.dueAt !== undefined) return;
    for (const webhook of task.webhooks?.values() ?? []) if (webhook.dueAt !== undefined) return;
    this.#allowDrop(task);
  }

  /** The record's `bytes` must not change until `#preventDrop`. */
  #allowDrop(record: StoredTask | ReceiptRecord): void {
    record.dropOrder = ++this.#lastDropOrder;
    this.#droppable.setElement(record.dropOrder, record);
    this.#droppableBytes += record.bytes;
  }

  #preventDrop(record: StoredTask | ReceiptRecord): void {
    if (record.dropOrder === undefined) return;
    this.#droppable.eraseElementByKey(record.dropOrder);
    this.#droppableBytes -= record.bytes;
    record.dropOrder = undefined;
  }

  #dropTask(task: StoredTask): void {
    const { schedule, webhooks, owners } = this.#agent(task);
    this.#preventDrop(task);
    this.tasks.delete(task.id);
    this.#count(task, -1);
    schedule.set(task, undefined);
    for (const webhook of task.webhooks?.values() ?? []) webhooks.set(webhook, undefined);

    const tenants = owners.get(task.caller);
    const owned = tenants?.get(task.tenant);
    owned?.delete(task);
    if (owned?.size === 0) tenants?.delete(task.tenant);
    if (tenants?.size === 0) owners.delete(task.caller);
    const { agent, tenant, caller, contextId } = task;
    const context = { agent, tenant, caller, contextId };
    this.contexts.onDelete(task, () => !this.tasksFor(context)?.count(context));
  }

  #dropReceipt(receipt: ReceiptRecord): void {
    this.#preventDrop(receipt);
    if (this.receipts.get(receipt.key) === receipt) this.receipts.delete(receipt.key);
  }

  #agent({ agent }: Owner): AgentTables {
    let tables = this.agents.get(agent);
    if (!tables) {
      tables = {
        schedule: new TaskSchedule(),
        webhooks: new WebhookSchedule(),
        owners: new Map(),
        unfinished: new Map(),
      };
      this.agents.set(agent, tables);
    }
    return tables;
  }
}

function guardsHold({ ifFence, ifPosition, ifDue, ifOpen }: Change, task: StoredTask, now: number): boolean {
  return (
    (ifFence === undefined || ifFence === task.fence) &&
    (ifPosition === undefined || ifPosition === task.position) &&
    (!ifDue || (task.dueAt !== undefined && task.dueAt <= now)) &&
    !(ifOpen && isTerminal(task.state))
  );
}
