/** A task's log as a person would tell it. */
import { isTerminal } from "../../protocol/states.ts";
import { type Entry, type Outcome, wholeStatus } from "../../tasks/entries.ts";
import type { TimelineEvent } from "./types.ts";

type OpenEvent<Kind> = { -readonly [K in keyof Of<Kind>]: Of<Kind>[K] };
type Of<Kind> = Extract<TimelineEvent, { kind: Kind }>;

/** Reads a key such as `step:quote#1/2/backoff` or `call#1/round-2`. */
function named(key: string): { verb: string; name?: string; attempt: number } {
  const [, verb = key, name, path = ""] = /^(\w+)(?::(.*))?#\d+[^#/]*([^#]*)$/s.exec(key) ?? [];
  const last = /\/(backoff|callback)(?:\/\d+)?$/.exec(path)?.[1];
  const detail = /^\/([a-z][\w-]*)/.exec(path)?.[1]?.replace("-", " ");
  return { verb: last ?? verb, name: name ?? detail, attempt: Number(/\/(\d+)$/.exec(path)?.[1] ?? 1) };
}

export function timelineOf(entries: readonly Entry[]): TimelineEvent[] {
  const events: TimelineEvent[] = [];
  const waits = new Map<string, OpenEvent<"wait">>();
  const ended = new Set<string>();
  const remotes = new Set<string>();
  /** The artifacts whose chunks have come since anything else did. */
  const flowing = new Map<string, OpenEvent<"artifact">>();
  let position = 0;
  let at = 0;

  function add(event: TimelineEvent): void {
    if (event.kind !== "artifact") flowing.clear();
    events.push(event);
  }

  function end({ key, took = 0, error, expired, answer, usage }: Outcome): void {
    ended.add(key);
    const wait = waits.get(key);
    if (wait) Object.assign(wait, { endedAt: at, expired });
    else if (!answer) {
      const failure = error && { name: error.name, message: error.message };
      add({ kind: "step", position, at: at - took, ...named(key), took, error: failure, usage });
    }
    if (answer) add({ kind: "message", position, at, message: answer.message, caller: answer.caller?.id });
  }

  for (const entry of entries) {
    position++;
    at = timeOf(entry) ?? at;
    if ("turn" in entry) {
      waits.clear();
      ended.clear();
      add({ kind: "message", position, at, message: entry.turn.message, caller: entry.turn.caller?.id });
    } else if ("inbox" in entry) {
      add({ kind: "message", position, at, message: entry.inbox.message, caller: entry.inbox.caller?.id });
    } else if ("inboxTurn" in entry) {
      waits.clear();
      ended.clear();
    } else if ("continuation" in entry) {
      for (const wait of waits.values()) wait.endedAt ??= at;
      waits.clear();
      ended.clear();
      add({ kind: "step", position, at, verb: "continueAsNew", attempt: 1, took: 0 });
    } else if ("status" in entry) {
      add({ kind: "status", position, at, state: entry.status.state, message: wholeStatus(entry).message });
    } else if ("artifact" in entry) {
      const { artifactId, name } = entry.artifact;
      const earlier = entry.append && flowing.get(artifactId);
      const event: OpenEvent<"artifact"> = earlier || { kind: "artifact", position, at, artifactId, name, chunks: 0 };
      event.chunks++;
      flowing.set(artifactId, event);
      if (!earlier) add(event);
    } else if ("wait" in entry && !waits.has(entry.wait.key)) {
      const { verb, name } = named(entry.wait.key);
      const event: OpenEvent<"wait"> = { kind: "wait", position, at, verb, name, until: entry.wait.until };
      waits.set(entry.wait.key, event);
      add(event);
    } else if ("outcome" in entry && !ended.has(entry.outcome.key)) end(entry.outcome);
    else if ("signal" in entry) add({ kind: "signal", position, at, name: entry.signal.name });
    else if ("crash" in entry) add({ kind: "recovery", position, at });
    else if ("remote" in entry && !remotes.has(entry.remote.taskId)) {
      const { url, taskId } = entry.remote;
      remotes.add(taskId);
      // A query may hold a key.
      add({ kind: "delegation", position, at, url: url.replace(/[?#].*/s, ""), taskId });
    }
    // The end of a task ends whatever it waited for.
    if ("status" in entry && isTerminal(entry.status.state)) for (const wait of waits.values()) wait.endedAt ??= at;
  }
  return events;
}

function timeOf(entry: Entry): number | undefined {
  if ("turn" in entry) return Date.parse(entry.turn.at);
  if ("inbox" in entry) return Date.parse(entry.inbox.at);
  if ("status" in entry) return Date.parse(entry.status.timestamp ?? "") || undefined;
  if ("outcome" in entry) return entry.outcome.at;
  if ("signal" in entry) return entry.signal.at;
  if ("continuation" in entry) return entry.continuation.at;
  if ("crash" in entry) return entry.crash;
  return "artifact" in entry ? entry.at : undefined;
}
