import { LEASE, type Link } from "./world.ts";

const broken = () => Promise.reject(new Error("The connection broke"));

/** The longest that a call takes, each way, when no fault holds it up. */
export const LATENCY = 10;

/** Faults of the connection alone. No task may be the worse for one. */
export const GLITCHES = {
  "the commit fails": broken,
  "its answer is lost": ({ land }) => land().then(broken),
} satisfies Record<string, Link>;

export const FAULTS = {
  ...GLITCHES,
  "the process dies before it lands": async ({ from }) => from.replace({ cut: true }),
  "the process dies after it lands": ({ from, land }) => land().then(() => from.replace({ cut: true })),
  "it lands after the lease has run out": ({ world, land }) => world.wait(1.5 * LEASE).then(land),
  "its answer comes after the lease has run out": ({ world, land }) => land().finally(() => world.wait(1.5 * LEASE)),
  "it times out, and lands all the same": ({ world, land }) => {
    void world.wait(5 * LATENCY).then(land);
    return broken();
  },
  "the process drains": ({ from, land }) => {
    from.replace({ grace: 4 * LATENCY });
    return land();
  },
  "the process stops with writes waiting": async ({ world, from, land }) => {
    await world.wait(5 * LATENCY);
    from.replace({});
    return land();
  },
} satisfies Record<string, Link>;

export const sound: Link = ({ land }) => land();

/** A link that is sound but for the commit with this number, counted from 1 over all replicas. */
export function atCommit(number: number, fault: Link): Link {
  let commits = 0;
  return (passage) => (passage.method === "commit" && ++commits === number ? fault : sound)(passage);
}

/** A link that delays every call, and has up to `budget` faults, of reads as well as writes. */
export function stormy(random: () => number, budget: number): Link {
  const faults: Link[] = Object.values(FAULTS);
  let left = budget;
  return async (passage) => {
    const lag = () => passage.world.wait(Math.floor(random() * LATENCY));
    const struck = random() < (passage.method === "commit" ? 0.1 : 0.01) && left-- > 0;
    await lag();
    return (struck ? faults[Math.floor(random() * faults.length)] : sound)(passage).finally(lag);
  };
}
