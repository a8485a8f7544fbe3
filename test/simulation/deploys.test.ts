import { describe, expect, test } from "vitest";
import { seeded } from "../support/seeded.ts";
import { FAULTS, LATENCY, sound } from "./faults.ts";
import { SEEDS, storm, sweep, verify } from "./search.ts";
import { simulate } from "./simulate.ts";
import { patched as workflow } from "./workflows.ts";
import { LEASE, type Link, type Version, type World } from "./world.ts";

const STOPS = { killed: { cut: true }, drained: { grace: 4 * LATENCY } };

function deployAll(world: World, version: Version, how = STOPS.drained): void {
  for (const place of [0, 1]) world.deploy(place, version, how);
}

/** Has both replicas replaced once a commit has landed. */
function deployed(version: Version, how): () => Link {
  return () =>
    ({ world, land }) =>
      land().finally(() => deployAll(world, version, how));
}

const newCodeAfter = (ms: number) => (world: World) => world.wait(ms).then(() => deployAll(world, "new"));

describe("a patched workflow keeps every promise", () => {
  test.each(Object.entries(FAULTS))("on an old and a new replica, when at any one commit %s", async (_, fault) => {
    await sweep({ workflow, tasks: 2, versions: ["old", "new"] }, () => fault, "COMPLETED");
  });

  describe.each(Object.entries(STOPS))("when at any one commit its replicas are %s", (_, how) => {
    test("for new code", async () => {
      await sweep({ workflow, tasks: 2 }, deployed("new", how), "COMPLETED");
    });

    test("for a rollback, and the new code comes back later", async () => {
      const base = { workflow, tasks: 2, versions: ["new", "new"], operate: newCodeAfter(5 * LEASE) } as const;
      await sweep(base, deployed("old", how), "COMPLETED");
    });
  });

  test("in seeded storms of deploys and rollbacks", { timeout: SEEDS * 1000 }, async () => {
    for (let seed = 1; seed <= SEEDS; seed++) {
      const random = seeded(`deploys ${seed}`);
      const version = () => (random() < 0.5 ? "old" : "new");
      const operate = async (world: World) => {
        for (let deploys = 0; deploys < 5; deploys++) {
          await world.wait(Math.floor(random() ** 2 * LEASE));
          world.deploy(Math.floor(2 * random()), version(), random() < 0.3 ? STOPS.killed : STOPS.drained);
        }
        await newCodeAfter(3 * LEASE)(world);
      };
      const scenario = { ...storm(workflow, seed), versions: [version(), version()], operate } as const;
      await verify(`seed ${seed}`, scenario, "COMPLETED", "CANCELED", "FAILED .* passed its deadline.");
    }
  });
});

test("a rollback holds a patched task, which goes on by itself when the new code is back", async () => {
  const operate = async (world: World) => {
    await world.wait(LEASE / 2);
    deployAll(world, "old");
    await newCodeAfter(5 * LEASE)(world);
  };
  const run = await simulate({ workflow, link: () => sound, versions: ["new", "new"], payAt: () => LEASE, operate });
  expect(run).toMatchObject({ ends: ["COMPLETED"], held: 1, violations: [] });
});
