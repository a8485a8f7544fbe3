import { idOf } from "../agent/profile.ts";
import { toMilliseconds } from "../protocol/duration.ts";
import type { Service } from "../protocol/operations.ts";
import type { SendMessageRequest } from "../protocol/schema-requests.ts";
import { atMost } from "../system/clock.ts";
import { Serial } from "../system/serial.ts";
import type { Call } from "../tasks/context.ts";
import { Feeds } from "../tasks/feeds.ts";
import { listTasks } from "../tasks/list.ts";
import { rowsOf } from "../tasks/log.ts";
import { type OpenTasks, openTasks } from "../tasks/open.ts";
import { Keyring } from "../tasks/webhooks/keyring.ts";
import type { Core } from "./core.ts";
import { callHandler } from "./handler/call-handler.ts";
import { Signals } from "./inbox/signals.ts";
import { cancel } from "./operations/cancel.ts";
import { cancelAndForget } from "./operations/forget.ts";
import { getTask } from "./operations/get.ts";
import { send, sendStreaming, subscribe } from "./operations/sends.ts";
import { Peers } from "./peers.ts";
import { shuttingDown } from "./queue/capacity.ts";
import { watchOtherReplicas } from "./queue/other-replicas.ts";
import { Scheduler } from "./queue/scheduler.ts";
import { RemoteWatcher } from "./remote-watcher.ts";
import type { Settings } from "./settings.ts";
import { Vault } from "./vault.ts";

/** One agent's tasks, in one process. Any number of engines may share a store. */
export interface Engine {
  /** Every operation but the extended card, which depends on where the agent is mounted. */
  readonly service: Omit<Service<Call>, "getExtendedAgentCard">;
  readonly signals: Signals;
  readonly keyring: Keyring;
  /** Cancels and deletes the tasks of the caller with this key, cancels what they delegated, and counts them. */
  forget(caller: string): Promise<number>;
  /** Does what is due, and resolves once no task runs here and their webhooks have been tried. */
  settle(): Promise<void>;
  /** One round of deleting what has expired. */
  tidy(): Promise<void>;
  /** Leaves the tasks that wait on another agent's question to other processes, at once and not when they notice. */
  handOver(): Promise<void>;
  /**
   * Gives running tasks `grace` to end, then stops. Without it, stops as a crash would. The store stays open.
   * @param hasCrashed Counts a crash against the durable tasks that are left.
   */
  close(grace?: number, hasCrashed?: boolean): Promise<void>;
}

const LONGEST_POLL = 250;
const HAND_OVER_TIMEOUT = 1000;

export function createEngine(settings: Settings): Engine {
  const { agent, store, clock } = settings;
  const agentId = idOf(agent);
  const poll = settings.poll ?? Math.min(LONGEST_POLL, settings.lease / 4);
  const deadline = agent.deadline === undefined ? Infinity : toMilliseconds(agent.deadline, "deadline");
  const keyring = new Keyring(settings, agentId);
  const feeds = new Feeds(store);
  const peers = new Peers(clock, async (url) => agent.connect?.(url) ?? settings.connect(url));
  const tasks: OpenTasks = openTasks(
    { ...settings, agentId, poll, keyring },
    {
      announce(write, { position }) {
        const { taskId = "" } = write.change;
        if (feeds.has(taskId)) for (const row of rowsOf(write, position)) feeds.publish(taskId, row);
      },
      recordInMemory: (taskId) => scheduler.recordOf(taskId),
    },
  );
  const core: Core = {
    ...settings,
    ...tasks.context,
    limits: settings.limits,
    deadline,
    replica: crypto.randomUUID().slice(0, 8),
    feeds,
    peers,
    vault: settings.vault ?? new Vault(clock),
    serial: new Serial(),
    remoteWatcher: new RemoteWatcher(tasks.context, peers, (wait, outcome) => signals.endWatched(wait, outcome)),
  };
  const scheduler: Scheduler = new Scheduler(core, callHandler);
  const signals: Signals = new Signals(core, scheduler);
  const stopWatching = watchOtherReplicas(core, scheduler);

  function unlessOverloaded(request: SendMessageRequest, { owner }: Call): SendMessageRequest {
    if (!request.message.taskId) scheduler.capacity.shed(owner);
    return request;
  }

  return {
    service: {
      sendMessage: (request, call) => send(core, scheduler, unlessOverloaded(request, call), call),
      sendStreamingMessage: (request, call) => sendStreaming(core, scheduler, unlessOverloaded(request, call), call),
      subscribeToTask: (request, call) => subscribe(core, scheduler, request, call),
      cancelTask: (request, call) => cancel(core, scheduler, request, call),
      getTask: (request, call) => getTask(core, request, call),
      listTasks: (request, call) => listTasks(core, request, call),
      ...tasks.webhooks,
    },
    signals,
    keyring,
    settle: () => scheduler.settle().then(tasks.settle),
    tidy: tasks.tidy,
    handOver: () => core.remoteWatcher.handOver(),
    forget: (caller) => cancelAndForget(core, scheduler, caller),

    async close(grace, hasCrashed = false) {
      if (grace !== undefined) {
        await scheduler.drain(grace, hasCrashed);
        await atMost(clock, HAND_OVER_TIMEOUT, core.remoteWatcher.handOver());
      }
      feeds.close(shuttingDown());
      core.remoteWatcher.close();
      await Promise.all([scheduler.halt(), tasks.close(grace ?? 0), stopWatching()]);
    },
  };
}
