/** The soak's mixed work, and the ledger of all that the server has acknowledged. */
import { randomBytes, randomUUID } from "node:crypto";
import type { ListTasksResponse, Task, TaskState } from "holdfast-a2a";
import { chunkText } from "../script.ts";
import { type Caller, echoText, sendRequest } from "./json-rpc.ts";
import { check, checkCompleted, streamCheck } from "./operation.ts";

const CHUNKS = 20;
const STREAMED = Array.from({ length: CHUNKS }, (_, index) => chunkText(index)).join("");
const FILE = randomBytes(32_000).toString("base64");
const AT_ONCE = `,"configuration":{"returnImmediately":true}`;

/** The latest that a caller was told of a task. */
interface Told {
  readonly id: string;
  /** Of the message that made it. */
  readonly text: string;
  state?: TaskState;
  output?: string;
  file?: boolean;
}

/** Makes a call or two, and checks the replies. */
type Job = (caller: Caller) => Promise<unknown>;

export class Mix {
  readonly ledger: Told[] = [];
  readonly #jobs: Job[];
  #next = 0;
  #context = randomUUID();

  constructor(receiver: string) {
    const checkStream = streamCheck(CHUNKS);
    const hooked = `,"configuration":{"returnImmediately":true,"taskPushNotificationConfig":{"url":"${receiver}"}}`;
    const stream: Job = async (caller) => {
      const text = `stream ${CHUNKS}`;
      const events = await caller.stream(text);
      checkStream(events);
      this.ledger.push({ id: events[0]?.task?.id ?? "", text, state: "TASK_STATE_COMPLETED", output: STREAMED });
    };
    const percentages: [number, Job][] = [
      [30, (caller) => this.#complete(caller, echoText())],
      [25, (caller) => this.#start(caller, echoText(), AT_ONCE)],
      [17, (caller) => this.#get(caller)],
      [10, stream],
      [5, (caller) => this.#converse(caller)],
      [5, (caller) => this.#complete(caller, "steps 3")],
      [3, (caller) => this.#list(caller)],
      [2, (caller) => this.#cancel(caller)],
      [2, (caller) => this.#start(caller, echoText(), hooked)],
      [1, (caller) => this.#complete(caller, echoText(), true)],
    ];
    this.#jobs = percentages.flatMap(([share, job]) => Array<Job>(share).fill(job));
  }

  /** The stride has no factor in common with 100, so every hundred jobs are the whole mix, shuffled. */
  next(caller: Caller): Promise<unknown> {
    if (this.#next % 100 === 0) this.#context = randomUUID();
    return (this.#jobs[(this.#next++ * 37) % 100] as Job)(caller);
  }

  async #start(caller: Caller, text: string, request = ""): Promise<[Told, Task]> {
    const message = request === AT_ONCE && this.#next % 4 === 0 ? `,"contextId":"${this.#context}"` : "";
    const { task } = await caller.call<{ task?: Task }>("SendMessage", sendRequest(text, { request, message }));
    check(task?.id, "a task", task);
    const told = { id: task.id, text };
    this.ledger.push(told);
    return [told, task];
  }

  async #complete(caller: Caller, text: string, file = false): Promise<void> {
    const { id } = await caller.complete(text, file ? { parts: `,{"raw":"${FILE}"}` } : undefined);
    this.ledger.push({ id, text, state: "TASK_STATE_COMPLETED", output: text, file });
  }

  async #converse(caller: Caller): Promise<void> {
    const [told, asked] = await this.#start(caller, `ask ${randomUUID()}`);
    check(asked.status.message?.parts[0]?.text === told.text, "the question", asked);
    const text = echoText();
    checkCompleted(await caller.complete(text, { message: `,"taskId":"${told.id}"` }), text);
    told.state = "TASK_STATE_COMPLETED";
    told.output = text;
  }

  async #cancel(caller: Caller): Promise<void> {
    const [told] = await this.#start(caller, `wait ${randomUUID()}`, AT_ONCE);
    const { status } = await caller.call<Task>("CancelTask", `{"id":"${told.id}"}`);
    check(status.state === "TASK_STATE_CANCELED", "a canceled task", status);
    told.state = status.state;
  }

  async #get(caller: Caller): Promise<void> {
    const told = this.ledger[(this.#next * 7919) % this.ledger.length];
    if (told) check(await isKept(caller, { ...told }), "the task as it was acknowledged", told);
  }

  async #list(caller: Caller): Promise<void> {
    const contextId = this.#context;
    const { tasks } = await caller.call<ListTasksResponse>("ListTasks", `{"contextId":"${contextId}"}`);
    const strangers = tasks.filter((task) => task.contextId !== contextId);
    check(strangers.length === 0, "tasks of the context", strangers);
  }
}

/** Whether the server has all that it told of the task. */
export async function isKept(caller: Caller, { id, text, state, output, file }: Told): Promise<boolean> {
  const { history, status, artifacts } = await caller.call<Task>("GetTask", `{"id":"${id}"}`);
  const parts = artifacts?.[0]?.parts ?? [];
  return (
    history?.[0]?.parts[0]?.text === text &&
    (state === undefined || status.state === state) &&
    (output === undefined || parts.map((part) => part.text ?? "").join("") === output) &&
    (!file || parts[1]?.raw === FILE)
  );
}
