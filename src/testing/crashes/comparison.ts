import { type Difference, differences, show } from "./results.ts";
import { type Disturbance, Trial, type TrialSettings } from "./trial.ts";

/** A test, and how it is to be run. */
export interface Search {
  readonly test: () => unknown;
  readonly only: string | undefined;
  readonly settings: TrialSettings;
}

/** What `testCrashes` did, when it has found nothing wrong. */
export interface CrashReport {
  /** The name of each crash that was tried. */
  readonly crashes: readonly string[];
  /** The paths of the result that were not compared, since they differ even between runs without a crash. */
  readonly varying: readonly string[];
}

type NamedDisturbance = [name: string, Disturbance];

interface Failure {
  readonly name: string;
  readonly trial: Trial;
}

const REPLAYS = "replay at every wait";
/** How often a run is repeated to tell chance from a crash's doing. A coin agrees so often once in a million. */
const COIN_FLIPS = 20;
const SHOWN = 3;

/** Runs a test without a crash and then with each, and compares the runs. */
export class Comparison {
  readonly #search: Search;
  readonly #varying = new Set<string>();
  readonly #crashes = new Set<string>();
  readonly #failures: Failure[] = [];
  #expected: unknown;
  #plainRuns = 0;

  constructor(search: Search) {
    this.#search = search;
  }

  async run(): Promise<CrashReport> {
    const first = await this.#runPlain();
    if (first.commits.length === 0)
      throw new Error("testCrashes found nothing to crash: the test sent no message to a durable testAgent");
    const disturbances = this.#disturbances(first);
    for (const [name, disturbance] of disturbances) {
      // Each further one would take as long to give up.
      if ((await this.#try(name, disturbance)).isGivenUp) break;
    }
    if (this.#varying.size > 0) await this.#replayAgain(disturbances);
    if (this.#failures.length > 0) throw errorOf(this.#failures);
    const varying = [...this.#varying];
    if (varying.length > 0) process.emitWarning(warningOf(varying), "HoldfastWarning");
    return { crashes: [...this.#crashes], varying };
  }

  async #try(name: string, disturbance: Disturbance): Promise<Trial> {
    const trial = await this.#runWith(disturbance);
    if (trial.hasCrashed || disturbance === REPLAYS) this.#crashes.add(name);
    await this.#compare(trial);
    if (trial.problems.size > 0) this.#failures.push({ name, trial });
    return trial;
  }

  /**
   * A result that varies may come from a coin that is flipped outside a step, and one replay may agree with it by chance.
   * So the crashes that replay a whole journal are tried again and again.
   */
  async #replayAgain(disturbances: readonly NamedDisturbance[]): Promise<void> {
    const endings = disturbances.filter(([name]) =>
      /^before (the end of the task|the question|continueAsNew)/.test(name),
    );
    for (let runs = 0; runs < COIN_FLIPS && this.#failures.length === 0; runs++) {
      const ending = endings.at(-1 - (runs % endings.length));
      if (ending) await this.#try(...ending);
    }
  }

  #runWith(disturbance: Disturbance): Promise<Trial> {
    return new Trial(this.#search.settings, disturbance).run(this.#search.test);
  }

  /** The first of these gives the expected result, and the others show which parts of it vary. */
  async #runPlain(): Promise<Trial> {
    const trial = await this.#runWith(undefined);
    const isFirst = this.#plainRuns++ === 0;
    if (trial.problems.size > 0) {
      const heading = isFirst
        ? "The test fails even without a crash."
        : "The test passed at first, but fails without a crash when it is run again. Do its fakes start fresh in each run?";
      throw new Error([heading, ...trial.problems].join("\n"), trial.error ? { cause: trial.error } : undefined);
    }
    if (isFirst) this.#expected = trial.result;
    for (const { path } of this.#differencesOf(trial)) this.#varying.add(path);
    return trial;
  }

  #disturbances({ commits }: Trial): NamedDisturbance[] {
    const { only } = this.#search;
    // What shares a commit in this run may have had its own in the run that gave the name.
    const subjects = commits.flatMap((recorded) => (only === undefined ? recorded.slice(0, 1) : recorded));
    const all = new Map<string, Disturbance>();
    for (const subject of subjects)
      for (const side of ["before", "after"] as const) all.set(`${side} ${subject} is recorded`, { side, subject });
    all.set(REPLAYS, REPLAYS);
    if (only === undefined) return [...all];
    if (all.has(only)) return [[only, all.get(only)]];
    throw new TypeError(`only names none of this test's crashes. They are:\n  ${[...all.keys()].join("\n  ")}`);
  }

  /** Adds to the trial's problems what its crash has changed. */
  async #compare(trial: Trial): Promise<void> {
    // These explain any difference, and a plain run would find them again.
    if (trial.problems.size > 0) return;
    while (this.#differencesOf(trial).length > 0 && this.#plainRuns < COIN_FLIPS) await this.#runPlain();
    const found = this.#differencesOf(trial);
    if (found.length === 0) return;
    const lines = found
      .slice(0, SHOWN)
      .flatMap(({ path, expected, actual }) => [
        `The result differs at ${path}`,
        ...show(["without the crash", expected], ["with it", actual]),
      ]);
    trial.problems.add(lines.join("\n"));
  }

  #differencesOf({ result }: Trial): Difference[] {
    const isWithin = (path: string, outer: string): boolean =>
      path === outer || path.startsWith(`${outer}.`) || path.startsWith(`${outer}[`);
    return differences(this.#expected, result).filter(
      ({ path }) => !this.#search.settings.isIgnored(path) && ![...this.#varying].some((each) => isWithin(path, each)),
    );
  }
}

/** Tells of each kind of problem once, at the first crash that showed it. */
function errorOf(failures: readonly Failure[]): Error {
  const byKind = new Map<string, Failure>();
  for (const failure of failures) {
    const kind = Array.from(failure.trial.problems, (problem) => problem.split("\n", 1)[0]).join();
    if (!byKind.has(kind)) byKind.set(kind, failure);
  }
  const shown = [...byKind.values()].slice(0, SHOWN);
  const others = failures.length - shown.length;
  const paragraphs = [
    ...shown.map(describeFailure),
    ...(others > 0 ? [`${others} more ${others === 1 ? "run" : "runs"} failed.`] : []),
  ];
  const cause = shown.find(({ trial }) => trial.error)?.trial.error;
  return new Error(paragraphs.join("\n\n"), cause ? { cause } : undefined);
}

function describeFailure({ name, trial }: Failure): string {
  const lines = [...trial.problems].flatMap((problem) => problem.split("\n"));
  const isExplained = lines.some((line) => line.includes("outside a step"));
  if (name.startsWith("before step ") && !isExplained)
    lines.push(
      "The step then runs again. Keep side effects in steps, and make them safe to repeat with the step's key.",
    );
  lines.push(`To run it alone, add the option only: '${name.replace(/['\\]/g, "\\$&")}'`);
  return [name === REPLAYS ? `With a ${name}:` : `With a crash ${name}:`, ...lines].join("\n  ");
}

function warningOf(paths: readonly string[]): string {
  return (
    `testCrashes did not compare ${paths.join(", ")}, which differed even between runs without a crash. ` +
    "Let each run start with fresh fakes or, if a step is meant to be random, name the path in the option ignore."
  );
}
