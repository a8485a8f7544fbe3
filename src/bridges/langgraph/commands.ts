/** What a node or a router returns, on its way into the journal and out again. */
import { type BaseMessage, type BaseMessageLike, coerceMessageLikeToMessage } from "@langchain/core/messages";
import { Command, InvalidUpdateError, isCommand, Overwrite, Send } from "@langchain/langgraph";
import { isObject } from "../../protocol/index.ts";
import { applyDifference, type Difference, fieldOf, recordValue } from "./difference.ts";
import { copyOf, isRecord, mapValues } from "./values.ts";

type RecordedDestination = string | { node: string; args: Difference; timeout?: Send["timeout"] };

/** Its values are differences from the state that the node started from. */
export interface RecordedCommand {
  update?: [key: string, value: Difference][];
  goto?: RecordedDestination[];
  parent?: true;
  /** The keys of `update` that stay in a subgraph. */
  private?: string[];
}

const NOTHING: RecordedCommand = {};

/** The state that a node writes to. */
export interface Scope {
  readonly keys: ReadonlySet<string>;
  /** The keys whose values reach the outermost graph. */
  readonly shared: ReadonlySet<string>;
  /** The keys that the graph around this one shares in that way. */
  readonly sharedByParent: ReadonlySet<string>;
  /** The keys, in any of the graphs, whose reducer gives messages an id. */
  readonly messageKeys: ReadonlySet<string>;
}

/** Every form that a node may return, as commands. */
export function commandsIn(output: unknown): Command[] {
  if (!output) return [];
  if (isCommand(output)) return [output];
  if (output instanceof Send) return [new Command({ goto: output })];
  if (Array.isArray(output) && output.some(isCommand)) return output.flatMap(commandsIn);
  if (isObject(output) && !Array.isArray(output)) return [new Command({ update: { ...output } })];
  throw new InvalidUpdateError("A node has to return an object, a Command, or an array with a Command in it");
}

export function updatesOf({ update = {} }: Command): [string, unknown][] {
  return Array.isArray(update) ? update : Object.entries(update ?? {});
}

/** The values of these commands' updates, with the items of a list one by one. */
export function writtenBy(commands: readonly Command[]): unknown[] {
  return commands.flatMap(updatesOf).flatMap(([, value]) => value);
}

/** A copy in which `replace` has had its say on every message. */
export function withMessages(command: Command, replace: (message: BaseMessage) => BaseMessage): Command {
  const goto = [command.goto ?? []]
    .flat()
    .map((to) => (to instanceof Send ? new Send(to.node, copyOf(to.args, replace), { timeout: to.timeout }) : to));
  const update = updatesOf(command).map(([key, value]): [string, unknown] => [
    key,
    value instanceof Overwrite ? new Overwrite(copyOf(value.value, replace)) : copyOf(value, replace),
  ]);
  return new Command({ graph: command.graph, update, goto });
}

export function recordCommands(commands: readonly Command[], base: unknown, scope: Scope): RecordedCommand[] {
  return commands.map((command) => {
    const isForParent = command.graph === Command.PARENT;
    const shared = isForParent ? scope.sharedByParent : scope.shared;
    const updates = updatesOf(command).filter(([key]) => isForParent || scope.keys.has(key));
    const update = updates.map(([key, value]): [string, Difference] => [
      key,
      recordValue(fieldOf(base, key), withIds(key, value, scope), `state.${key}`),
    ]);
    const goto = recordDestinations(command.goto ?? [], base, scope);
    const kept = update.map(([key]) => key).filter((key) => !shared.has(key));
    return {
      ...(update.length > 0 && { update }),
      ...(goto.length > 0 && { goto }),
      ...(isForParent && { parent: true }),
      ...(kept.length > 0 && { private: kept }),
    };
  });
}

export function recordDestinations(destinations: unknown, base: unknown, scope: Scope): RecordedDestination[] {
  return [destinations].flat().map((destination) => {
    if (destination === undefined || destination === null) throw new TypeError("A router has returned no destination");
    // LangGraph reads anything else, such as a boolean, as a key of the router's map.
    if (!(destination instanceof Send)) return String(destination);
    const { node, args, timeout } = destination;
    const identified = isRecord(args) ? mapValues(args, (value, key) => withIds(key, value, scope)) : args;
    return { node, args: recordValue(base, identified, `Send to ${node}`), timeout };
  });
}

export function reviveCommands(recorded: readonly RecordedCommand[], base: unknown): Command[] {
  // LangGraph refuses an empty array.
  return (recorded.length > 0 ? recorded : [NOTHING]).map(
    ({ update = [], goto = [], parent }) =>
      new Command({
        update: update.map(([key, value]): [string, unknown] => [key, applyDifference(fieldOf(base, key), value)]),
        goto: reviveDestinations(goto, base),
        graph: parent && Command.PARENT,
      }),
  );
}

export function reviveDestinations(recorded: readonly RecordedDestination[], base: unknown): (string | Send)[] {
  return recorded.map((to) =>
    typeof to === "string" ? to : new Send(to.node, applyDifference(base, to.args), { timeout: to.timeout }),
  );
}

/** The reducer would make up an id for each message that has none, and other ones on a replay. */
function withIds(key: string, value: unknown, scope: Scope): unknown {
  if (!scope.messageKeys.has(key) || value === undefined || value === null) return value;
  if (value instanceof Overwrite) return new Overwrite(withIds(key, value.value, scope));
  if (isRecord(value) && "__overwrite__" in value) return new Overwrite(withIds(key, value.__overwrite__, scope));
  return Array.isArray(value) ? value.map(withId) : withId(value);
}

function withId(given: unknown): unknown {
  // It throws for what is not like a message, as the reducer would.
  const message = coerceMessageLikeToMessage(given as BaseMessageLike);
  return message.id ? message : Object.assign(copyOf(message), { id: crypto.randomUUID() });
}
