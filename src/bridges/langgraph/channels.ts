/** The channels that hold a graph's state. */
import { BaseMessage } from "@langchain/core/messages";
import { BaseChannel, EmptyChannelError } from "@langchain/langgraph";
import { isDeltaChannel } from "@langchain/langgraph/channels";
import { mapValues } from "./values.ts";

export type Channels = Readonly<Record<string, BaseChannel>>;
export type Values = Record<string, unknown>;

/** New channels with a graph's reducers. They hold what `saved` has, and otherwise their defaults. */
export function openChannels(specs: Channels, saved: Values = {}): Channels {
  return mapValues(specs, (spec, key) => spec.fromCheckpoint(saved[key]));
}

/** The state as a node reads it. */
export function readChannels(channels: Channels): Values {
  return collect(channels, (channel) => channel.get());
}

/** What of the state a thread would keep, for `openChannels`. */
export function saveChannels(channels: Channels): Values {
  return collect(channels, (channel) => (isDeltaChannel(channel) ? channel.get() : channel.checkpoint()));
}

function collect(channels: Channels, read: (channel: BaseChannel) => unknown): Values {
  const values = Object.entries(channels).map(([key, channel]) => [
    key,
    channel.isAvailable() ? read(channel) : undefined,
  ]);
  return Object.fromEntries(values.filter(([, value]) => value !== undefined));
}

/** Has a run of a graph use these very channels, where it would open new ones. */
export function lend(channels: Channels): Record<string, BaseChannel> {
  return mapValues(channels, (channel) => Object.assign(Object.create(channel), { fromCheckpoint: () => channel }));
}

/** Shows a value that is kept elsewhere, and passes on what is written to it. */
export class View extends BaseChannel {
  readonly lc_graph_name = "View";
  readonly #value: unknown;
  readonly #onWrite: (value: unknown) => void;

  constructor(value: unknown, onWrite: (value: unknown) => void) {
    super();
    this.#value = value;
    this.#onWrite = onWrite;
  }

  fromCheckpoint(): this {
    return this;
  }

  update(values: unknown[]): boolean {
    for (const value of values) this.#onWrite(value);
    return false;
  }

  get(): unknown {
    if (this.#value === undefined) throw new EmptyChannelError();
    return this.#value;
  }

  checkpoint(): undefined {
    return undefined;
  }
}

/** What a channel does with messages: adds them to its own, and perhaps gives them ids, as `messagesStateReducer` does. */
export type MessageHandling = "identifies" | "appends" | "neither";

const handlings = new WeakMap<BaseChannel, MessageHandling>();

/** A reducer is any function, so this tries it, once. */
export function messageHandlingOf(spec: BaseChannel): MessageHandling {
  const handling = handlings.get(spec) ?? tryMessages(spec);
  handlings.set(spec, handling);
  return handling;
}

function tryMessages(spec: BaseChannel): MessageHandling {
  try {
    const channel = spec.fromCheckpoint([]);
    for (const content of ["first", "second"]) channel.update([[{ role: "user", content }]]);
    const value = channel.get();
    if (!Array.isArray(value) || value.length < 2) return "neither";
    return BaseMessage.isInstance(value.at(-1)) ? "identifies" : "appends";
  } catch {
    return "neither";
  }
}
