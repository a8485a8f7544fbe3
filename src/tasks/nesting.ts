/**
 * The keys of verbs inside a nested step. Each has the path of the attempts around it after its number, as in
 * `ask#1@Ab3dEf9hIj@Kl2nOp5rSt.2/reworded`: for each step a digest of its key, and its attempt if that is not the first.
 */
import { digest } from "../system/ids.ts";

const PATH = /#\d+((?:@[\w-]+(?:\.\d+)?)+)[^#]*$/;

/** Empty for a verb of the handler itself. */
export function pathOf(key: string): string {
  return (key.includes("@") && PATH.exec(key)?.[1]) || "";
}

/** The path of the verbs inside the attempt with this key, such as `step:pay#1/2`. */
export function pathInside(attemptKey: string): string {
  const [, step = attemptKey, attempt] = /^(.*#[^#]*)\/(\d+)$/s.exec(attemptKey) ?? [];
  return `${pathOf(step)}@${digest(withoutAttempts(step)).slice(0, 10)}${attempt ? `.${attempt}` : ""}`;
}

/** The paths of all the attempts around a verb, from the outermost in. */
export function pathsAround(key: string): string[] {
  const path = pathOf(key);
  if (!path) return [];
  const steps = path.split("@");
  return steps.slice(1).map((_, index) => steps.slice(0, index + 2).join("@"));
}

/** The same for a verb in every attempt of the steps around it. */
export function withoutAttempts(key: string): string {
  return pathOf(key) ? key.replace(/#[^#]*$/, (end) => end.replaceAll(/\.\d+/g, "")) : key;
}

/**
 * The inbox after a nested attempt has failed. Nothing has come of the messages that it read, so they are unread again.
 * @param taken What each call of `task.messages` has taken, by its key. Those of the attempt are removed.
 */
export function withReturned<M>(
  inbox: ReadonlyMap<number, M> | undefined,
  taken: Map<string, ReadonlyMap<number, M>>,
  attemptKey: string,
): Map<number, M> {
  const path = pathInside(attemptKey);
  const unread = [...(inbox ?? [])];
  for (const [key, messages] of taken) {
    if (!pathsAround(key).includes(path)) continue;
    taken.delete(key);
    unread.push(...messages);
  }
  return new Map(unread.sort(([a], [b]) => a - b));
}

/** Those that are not of a verb inside this attempt. */
export function outside<T extends { readonly key: string }>(attemptKey: string, items: readonly T[]): T[] {
  const path = pathInside(attemptKey);
  return items.filter(({ key }) => !pathsAround(key).includes(path));
}
