import { A2AError, isTerminal, type SendOptions, type StreamResponse, type Task } from "holdfast-a2a";
import { fold, type TaskFold } from "../../dist/protocol/fold.js";
import type { Replica, World } from "./world.ts";

/** One task's caller, who retries on the other replica whenever it is told to retry. */
export class Caller {
  readonly webhook: string;
  /** Every task id that a replica gave for the one message. */
  readonly acknowledged = new Set<string>();
  followed: Task | undefined;
  canceled = false;
  readonly #world: World;
  readonly #place: number;
  #paid = false;

  constructor(world: World, place: number) {
    this.#world = world;
    this.#place = place;
    this.webhook = `https://receiver.test/${place}`;
  }

  /** Sends the message, approves at both replicas at once, and follows the task to its end. */
  async seeThrough(): Promise<void> {
    let task = await this.#say("go", { webhook: this.webhook, messageId: crypto.randomUUID() }, this.#place);
    if (!isTerminal(task.status.state)) {
      const approval = { task, messageId: crypto.randomUUID() };
      const { id } = task;
      const [answered] = await Promise.all([1, 0].map((place) => this.#say("yes", approval, place).catch(tooLate)));
      task = answered ?? (await this.#follow(0, ({ client }) => client.follow(id, { resumeFor: 0 })));
    }
    this.followed = task;
  }

  /** Signals once. Before the task exists it does nothing. */
  async pay(place: number): Promise<void> {
    const [id] = this.acknowledged;
    if (!id || this.#paid) return;
    this.#paid = true;
    await this.#persist(place, ({ host }) => host.control.signal(id, "paid", 7)).catch(tooLate);
  }

  async cancel(place: number): Promise<void> {
    const [id] = this.acknowledged;
    if (!id) return;
    const task = await this.#persist(place, ({ client }) => client.cancelTask({ id })).catch(tooLate);
    if (task) this.#world.witness.told({ task });
    this.canceled ||= task !== undefined;
  }

  #say(text: string, options: SendOptions, place: number): Promise<Task> {
    return this.#follow(place, ({ client }) => client.stream(text, { ...options, resumeFor: 0 }));
  }

  #follow(place: number, events: (replica: Replica) => AsyncIterable<StreamResponse>): Promise<Task> {
    return this.#persist(place, async (replica) => {
      let seen: TaskFold | undefined;
      for await (const event of events(replica)) {
        this.#world.witness.told(event);
        seen = fold(seen, event);
        if (seen) this.acknowledged.add(seen.id);
      }
      if (!seen) throw new Error("A stream ended without an event");
      return seen.snapshot();
    });
  }

  async #persist<T>(first: number, call: (replica: Replica) => Promise<T>): Promise<T> {
    for (let place = first; ; place++) {
      try {
        return await call(this.#world.at(place));
      } catch (error) {
        if (!(error instanceof A2AError && error.code === "UNAVAILABLE")) throw error;
        await this.#world.wait(20);
      }
    }
  }
}

/** Lets pass the refusal of a task that has ended. */
function tooLate(error: unknown): undefined {
  if (!(error instanceof A2AError && /has (already )?ended/.test(error.message))) throw error;
}
