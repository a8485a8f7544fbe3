import type { Share } from "../../tasks/queues.ts";

/** Counts tasks by whose they are. */
export class Tally {
  total = 0;
  /** How many shares have tasks. */
  shares = 0;
  readonly #groups = new Map<string, { total: number; readonly members: Map<string, number> }>();

  add([name, member]: Share, tasks: number): void {
    const group = this.#groups.get(name) ?? { total: 0, members: new Map<string, number>() };
    const own = (group.members.get(member) ?? 0) + tasks;
    this.total += tasks;
    group.total += tasks;
    this.shares += Number(own !== 0) - Number(group.members.has(member));
    if (own === 0) group.members.delete(member);
    else group.members.set(member, own);
    if (group.members.size === 0) this.#groups.delete(name);
    else this.#groups.set(name, group);
  }

  of([group, member]: Share): number {
    return this.#groups.get(group)?.members.get(member) ?? 0;
  }

  ofGroup([group]: Share): number {
    return this.#groups.get(group)?.total ?? 0;
  }

  /** What its group and it would get of `whole`, if that were divided evenly among those who have tasks, and it. */
  evenPart([name, member]: Share, whole: number): { readonly ofGroup: number; readonly own: number } {
    const members = this.#groups.get(name)?.members;
    const ofGroup = whole / (this.#groups.size + (members ? 0 : 1));
    return { ofGroup, own: ofGroup / ((members?.size ?? 0) + (members?.has(member) ? 0 : 1)) };
  }
}
