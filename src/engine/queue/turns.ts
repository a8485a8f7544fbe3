import { LRUCache } from "lru-cache";
import { keyOfShare, type Share } from "../../tasks/queues.ts";
import type { Tally } from "./tally.ts";

/** Something that wants places. Several may draw on one `wanted`. */
export interface Claimant {
  readonly share: Share;
  readonly wanted: { count: number };
}

/** Deals out places fairly: to each group in turn, and within a group to each member. */
export class Turns {
  readonly #running: Tally;
  /** The number of the latest turn that each group and member had. */
  readonly #lastTurns = new LRUCache<string, number>({ maxSize: 50_000, sizeCalculation: () => 1 });
  #turn = 0;

  constructor(running: Tally) {
    this.#running = running;
  }

  /** Who has the fewest tasks running begins, and of those who has waited longest. Of one share, earlier claimants go first. */
  deal<C extends Claimant>(claimants: readonly C[], places: number): Map<C, number> {
    const dealt = new Map<C, number>();
    const groups = places > 0 ? this.#inOrder(claimants) : [];
    let left = places;
    // A group that may want more joins the end of the list.
    for (const members of groups) {
      const claimant = left > 0 ? nextOf(members) : undefined;
      if (!claimant) continue;
      claimant.wanted.count--;
      left--;
      dealt.set(claimant, (dealt.get(claimant) ?? 0) + 1);
      this.#lastTurns.set(groupKey(claimant.share), ++this.#turn).set(keyOfShare(claimant.share), this.#turn);
      groups.push(members);
    }
    return dealt;
  }

  /** Groups of members, each with its claimants. */
  #inOrder<C extends Claimant>(claimants: readonly C[]): C[][][] {
    const lastTurn = (key: string): number => this.#lastTurns.peek(key) ?? 0;
    const ranked = claimants.map((claimant) => {
      const { share } = claimant;
      const ofGroup = [this.#running.ofGroup(share), lastTurn(groupKey(share))] as const;
      return { claimant, rank: [...ofGroup, this.#running.of(share), lastTurn(keyOfShare(share))] as const };
    });
    ranked.sort(({ rank: a }, { rank: b }) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2] || a[3] - b[3]);
    const groups = new Map<string, Map<string, C[]>>();
    for (const { claimant } of ranked) {
      const [group, member] = claimant.share;
      const members = groups.get(group) ?? new Map<string, C[]>();
      groups.set(group, members.set(member, [...(members.get(member) ?? []), claimant]));
    }
    return Array.from(groups.values(), (members) => [...members.values()]);
  }
}

/** A claimant of the first member that wants a place. That member goes to the back. */
function nextOf<C extends Claimant>(members: C[][]): C | undefined {
  for (let member = members.shift(); member; member = members.shift()) {
    const claimant = member.find(({ wanted }) => wanted.count > 0);
    if (!claimant) continue;
    members.push(member);
    return claimant;
  }
  return undefined;
}

const groupKey = ([group]: Share): string => group;
