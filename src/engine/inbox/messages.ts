import type { AnySkill } from "../../agent/skills.ts";
import { textOf, toParts } from "../../protocol/content.ts";
import { A2AError, guestsQuestion, taskNotFound } from "../../protocol/errors.ts";
import { copyJson } from "../../protocol/json.ts";
import type { Message } from "../../protocol/schema.ts";
import type { SendMessageRequest } from "../../protocol/schema-requests.ts";
import { isTerminal } from "../../protocol/states.ts";
import { questionOf } from "../../protocol/structured-input.ts";
import type { Call } from "../../tasks/context.ts";
import { agentMessage, type Turn } from "../../tasks/entries.ts";
import { rowsOf } from "../../tasks/log.ts";
import { claim } from "../../tasks/once.ts";
import { isPrivateContext, owns } from "../../tasks/ownership.ts";
import { catchUp, type Loaded } from "../../tasks/read.ts";
import { type IdempotencyKey, idempotencyKeyOf, receiptOf } from "../../tasks/receipts.ts";
import { TaskRecord } from "../../tasks/record.ts";
import { checkReferences } from "../../tasks/request-checks.ts";
import * as transitions from "../../tasks/transitions.ts";
import { checkWebhook, storedWebhook, withRoomForWebhook } from "../../tasks/webhooks/configs.ts";
import { checkSkillScopes, readerOf, withTaskToAnswer } from "../access.ts";
import type { Core } from "../core.ts";
import { depthOf } from "../delegation/depth.ts";
import type { Scheduler } from "../queue/scheduler.ts";
import type { Run } from "../run/run.ts";
import { fixOtherTasks } from "../verbs/other-tasks.ts";
import {
  checkAnswer,
  checkInputModes,
  checkOpen,
  checkOutputModes,
  checkRoomInInbox,
  isAnswer,
  questionIsClosed,
} from "./message-checks.ts";
import { answerToRepeat } from "./repeats.ts";
import { inputFor, select } from "./selection.ts";

/** What became of a message: a bare reply, or a task, which may run in this process and may be new and `started`. */
export type Accepted =
  { readonly reply: Message } | { readonly record: TaskRecord; readonly run?: Run; readonly started?: boolean };

/** After this, a repeat no longer waits for a `reply` at another process, and is told that the answer was lost. */
const LONGEST_REPLY = 60_000;

/** One message on its way in. Each write gives `undefined` when someone else wrote first. */
export class IncomingMessage {
  readonly #core: Core;
  readonly #scheduler: Scheduler;
  readonly #request: SendMessageRequest;
  readonly #call: Call;
  readonly #identity: IdempotencyKey | undefined;
  /** The skill that this message selects, once it has been checked. */
  #selected: Pick<Turn, "skill" | "input"> | undefined;

  constructor(core: Core, scheduler: Scheduler, request: SendMessageRequest, call: Call) {
    this.#core = core;
    this.#scheduler = scheduler;
    this.#request = request;
    this.#call = call;
    this.#identity = idempotencyKeyOf(call.owner, request.message);
  }

  /** Nothing is stored or run for a message that is refused. */
  accept(): Promise<Accepted> {
    const key = this.#core.agent.reply && this.#identity?.key;
    // A bare reply has no receipt until it returns, so a repeat waits for the message before it.
    return key ? this.#core.serial.run(key, () => this.#accept()) : this.#accept();
  }

  async #accept(): Promise<Accepted> {
    const { message, configuration } = this.#request;
    checkReferences(message);
    const { taskId } = message;
    const joined = taskId ? undefined : await this.#taskOfContext();
    try {
      if (!taskId && !joined) await this.#checkAsNew();
    } catch (error) {
      // An input that was valid once, such as a date that was to come, does not make its repeat an error.
      const earlier = error instanceof A2AError && error.code === "INVALID_PARAMS" && (await this.#repeated());
      if (earlier) return earlier;
      throw error;
    }
    const webhook = configuration?.taskPushNotificationConfig;
    if (webhook) await checkWebhook(this.#core, webhook, "configuration.taskPushNotificationConfig.");
    if (taskId) return await this.#commit(() => this.#sendTo(taskId));
    const contextId = message.contextId ?? this.#core.ids.next();
    if (joined) return await this.#commit((isFirstTry) => (isFirstTry ? this.#sendTo(joined) : this.#place(contextId)));
    if (!this.#selected && this.#core.agent.reply) return this.#replyOrCreate(contextId);
    return await this.#commit((isFirstTry) => (isFirstTry ? this.#create(contextId) : this.#place(contextId)));
  }

  /** The unfinished task that takes every message of this one's context. A context that a stranger could guess has none. */
  #taskOfContext(): Promise<string | undefined> | undefined {
    const { agent, store } = this.#core;
    const { owner } = this.#call;
    const { contextId } = this.#request.message;
    const isShared = agent.conversational && contextId !== undefined && isPrivateContext(owner, contextId);
    return isShared ? store.soleTask({ ...owner, contextId }) : undefined;
  }

  /** For a message without a task that someone else has overtaken, by making the context's task or ending it. */
  async #place(contextId: string): Promise<Accepted | undefined> {
    const joined = await this.#taskOfContext();
    if (joined) return this.#sendTo(joined);
    await this.#checkAsNew();
    return this.#create(contextId);
  }

  #checkAsNew(): Promise<void> | void {
    return this.#core.agent.skills ? this.#select(false) : this.#check(undefined, false);
  }

  /** A new message is far more likely than a repeat, so the receipt is only read once something stands in the way. */
  async #commit(write: (isFirstTry: boolean) => Promise<Accepted | undefined>): Promise<Accepted> {
    for (let isFirstTry = true; ; isFirstTry = false) {
      let accepted: Accepted | undefined;
      try {
        accepted = await write(isFirstTry);
      } catch (error) {
        const earlier = await this.#repeated();
        if (earlier) return earlier;
        throw error;
      }
      accepted ??= await this.#repeated();
      if (accepted) return accepted;
    }
  }

  /** `reply` runs before there is a task, so where processes share the store, a claim keeps it to one of them. */
  async #replyOrCreate(contextId: string): Promise<Accepted> {
    const core = this.#core;
    const terms = { isHarmless: core.store.epoch !== undefined, lasts: LONGEST_REPLY, patience: core.lease };
    const attempt = this.#identity && (await claim(core, this.#identity, terms));
    if (typeof attempt === "string") return answerToRepeat(this.#core, this.#request, this.#call, attempt);
    let reply: Message | undefined;
    try {
      reply = await this.#reply(contextId);
      return await this.#commit(() => (reply ? this.#keep(reply) : this.#place(contextId)));
    } catch (error) {
      if (!reply) await attempt?.release().catch(() => {});
      throw error;
    }
  }

  /** Scopes come first, so that a stranger's input never reaches a skill's schema. */
  async #select(atMenu: boolean): Promise<void> {
    const selection = await select(this.#core, this.#request, this.#call, atMenu);
    const skill = selection?.skill;
    this.#check(skill, atMenu);
    this.#selected =
      selection && skill?.run
        ? { skill: skill.id, input: await inputFor(selection, this.#request.message) }
        : undefined;
  }

  #check(skill: AnySkill | undefined, atMenu: boolean): void {
    checkSkillScopes(this.#core, skill?.id, this.#call);
    checkInputModes(this.#core, this.#request.message, skill, atMenu ? "menu" : undefined);
    checkOutputModes(this.#core, this.#request, skill);
  }

  async #repeated(): Promise<Accepted | undefined> {
    const value = this.#identity && (await this.#core.store.receipt(this.#identity.key));
    return value === undefined ? undefined : answerToRepeat(this.#core, this.#request, this.#call, value);
  }

  async #reply(contextId: string): Promise<Message | undefined> {
    const { message, metadata = {}, configuration } = copyJson(this.#request);
    const { caller, extensions } = this.#call;
    const acceptedOutputModes = configuration?.acceptedOutputModes ?? [];
    const incoming = { contextId, message, text: textOf(message), caller, extensions, metadata, acceptedOutputModes };
    const content = await this.#core.agent.reply?.(incoming);
    return content === undefined
      ? undefined
      : agentMessage(this.#core.ids.next(), contextId, undefined, toParts(content));
  }

  async #keep(reply: Message): Promise<Accepted | undefined> {
    const receipt = receiptOf(this.#identity, JSON.stringify(reply));
    return !receipt || (await this.#core.log.commit(transitions.fileReceipt(receipt))) ? { reply } : undefined;
  }

  async #create(contextId: string): Promise<Accepted | undefined> {
    const { ids, agent } = this.#core;
    const id = ids.next();
    const durable = agent.durable ? await this.#otherTasks(id, this.#request.message.contextId) : undefined;
    const turn = this.#turn(id, contextId, durable);
    const first = agent.conversational ? { ...turn, conversational: true as const } : turn;
    const record = new TaskRecord(id, contextId, this.#call.owner, first);
    const attachments = this.#attachments(id);
    const occasion = depthOf(this.#request.message) > 0 ? "delegated" : "new";
    const taken = await this.#scheduler.take(
      record,
      (start) => transitions.create(record, attachments, start),
      occasion,
    );
    return taken && { record, run: taken.run, started: taken.run !== undefined };
  }

  #sendTo(taskId: string): Promise<Accepted | undefined> {
    const { message, configuration } = this.#request;
    return withTaskToAnswer(this.#core, taskId, this.#call, async (loaded) => {
      const { head, record } = loaded;
      if (!message.taskId && isTerminal(record.state)) return undefined;
      const guest = !owns(this.#call.owner, head) || undefined;
      if (!guest) checkSkillScopes(this.#core, record.skillTurn?.skill, this.#call);
      else if (configuration?.taskPushNotificationConfig)
        throw new A2AError("PERMISSION_DENIED", `Only the owner of task ${taskId} may give it a webhook`);
      checkOpen(record, message);
      const isForInbox = record.firstTurn.conversational && !guest && !isAnswer(record, message);
      return isForInbox ? this.#addToInbox(loaded) : this.#answer(loaded, guest);
    });
  }

  /** It may come to begin a turn, so it is checked as a new task's message is. */
  async #addToInbox({ head, record }: Loaded): Promise<Accepted | undefined> {
    const core = this.#core;
    checkRoomInInbox(record, core.limits);
    await this.#checkAsNew();
    const durable = core.agent.durable ? await this.#otherTasks(head.id, head.contextId) : undefined;
    const turn = this.#turn(head.id, head.contextId, durable);
    return this.#withAttachments(head.id, async (attachments) => {
      const write = transitions.addToInbox(head, turn, attachments, core.ids.time());
      if (!(await core.log.commit(write))) return undefined;
      this.#scheduler.changed(head.id, write);
      return (await catchUp(core.store, record)) ?? Promise.reject(taskNotFound(head.id));
    });
  }

  async #answer(loaded: Loaded, guest: true | undefined): Promise<Accepted | undefined> {
    const core = this.#core;
    const { head, record } = loaded;
    const taskId = head.id;
    const skillId = record.skillTurn?.skill;
    checkAnswer(record, this.#request.message);
    const question = questionOf(record.fold);
    if (question?.needsGuest && readerOf(this.#call, head, record) === "owner") throw guestsQuestion(taskId);
    this.#selected = undefined;
    if (skillId === undefined && !core.agent.run && record.betweenTurns) await this.#select(true);
    else {
      const skill = core.agent.skills?.find(({ id }) => id === skillId);
      const structured = question?.schema !== undefined;
      checkInputModes(core, this.#request.message, skill, structured ? "structured" : undefined);
    }
    const { awaits, contextId } = record;
    if (awaits !== undefined && (await core.remoteWatcher.isAnswered(taskId, awaits))) throw questionIsClosed(taskId);
    const durable = core.agent.durable && !awaits ? await this.#otherTasks(taskId, contextId) : undefined;
    const turn = this.#turn(taskId, contextId, durable, guest);
    return this.#withAttachments(taskId, (attachments) => this.#commitAnswer(loaded, turn, attachments));
  }

  #withAttachments<T>(taskId: string, commit: (attachments: transitions.Attachments) => Promise<T>): Promise<T> {
    const attachments = this.#attachments(taskId);
    const { webhook } = attachments;
    return webhook ? withRoomForWebhook(this.#core, taskId, webhook, () => commit(attachments)) : commit(attachments);
  }

  async #commitAnswer(task: Loaded, turn: Turn, attachments: transitions.Attachments): Promise<Accepted | undefined> {
    const { record } = task;
    if (!transitions.hasRunningHandler(task)) {
      const taken = await this.#scheduler.take(
        record,
        (start) => transitions.answer(task, turn, attachments, start),
        "answered",
      );
      return taken && { record, run: taken.run };
    }
    const write = transitions.answerRunning(task, turn, attachments, this.#core.ids.time());
    const applied = await this.#core.log.commit(write);
    if (!applied) return undefined;
    for (const row of rowsOf(write, applied.position)) record.add(row);
    this.#scheduler.changed(record.id, write);
    return { record };
  }

  #turn(taskId: string, contextId: string, durable: Turn["durable"], guest?: true): Turn {
    const { message, metadata, configuration } = this.#request;
    const { caller, extensions, trace } = this.#call;
    return {
      message: Object.assign({}, message, { contextId, taskId }),
      at: this.#core.ids.time().timestamp,
      caller,
      guest,
      skill: this.#selected?.skill,
      input: this.#selected?.input,
      extensions: extensions.length > 0 ? extensions : undefined,
      metadata,
      acceptedOutputModes: configuration?.acceptedOutputModes,
      trace,
      durable,
    };
  }

  #otherTasks(taskId: string, contextId: string | undefined): Promise<Turn["durable"]> {
    return fixOtherTasks(this.#core, this.#call.owner, taskId, contextId, this.#request.message);
  }

  #attachments(taskId: string): transitions.Attachments {
    const config = this.#request.configuration?.taskPushNotificationConfig;
    return { receipt: receiptOf(this.#identity, taskId), webhook: config && storedWebhook(taskId, config, this.#call) };
  }
}
