import { textOf } from "holdfast-a2a";
import { testCrashes } from "holdfast-a2a/testing";
import { describe, expect, it, vi } from "vitest";
import { memoryStore } from "../../dist/store/memory.js";
import { begin, durable, never, start, stateOf } from "../agent/support.ts";
import { eventually, gate, served } from "../support/served.ts";

const saying =
  (...chunks) =>
  async ({ emit }) => {
    for (const chunk of chunks) await emit(chunk);
    return chunks.join("");
  };
const half = async ({ emit }) => {
  await emit("half");
  await never();
};
const answers = (task) => (task.artifacts ?? []).map((artifact) => textOf(artifact));

/** The answer as a follower has it after each event. */
async function shown(events) {
  const texts = [];
  for await (const { artifactUpdate } of events) {
    if (artifactUpdate) texts.push((artifactUpdate.append ? texts.at(-1) : "") + textOf(artifactUpdate.artifact));
  }
  return texts;
}

describe("emit", () => {
  it("streams the chunks of all steps as one artifact, which ends with the turn", async () => {
    const agent = start(
      durable(async (task) => {
        await task.step("a", saying("one ", "two "));
        await task.step("b", saying("three"));
      }),
    );
    const updates = [];
    for await (const { artifactUpdate } of agent.stream("go")) if (artifactUpdate) updates.push(artifactUpdate);
    expect(updates.map(({ artifact, append, lastChunk }) => [textOf(artifact), !!append, !!lastChunk])).toEqual([
      ["one ", false, false],
      ["two ", true, false],
      ["three", true, false],
      ["", true, true],
    ]);
    expect(new Set(updates.map(({ artifact }) => artifact.artifactId)).size).toBe(1);
  });

  it.each([
    ["all that was emitted", "one two\n", ["one two"]],
    ["the last step's text", "two", ["one two"]],
    ["the end of a step's text", "o", ["one two", "o"]],
    ["anything else", "three", ["one two", "three"]],
  ])("does not send the answer twice when run returns %s", async (_, result, expected) => {
    const agent = start(
      durable(async (task) => {
        await task.step("a", saying("one"));
        await task.step("b", saying(" tw", "o"));
        await task.sleep("1s");
        return result;
      }),
    );
    const id = await begin(agent);
    await agent.crash();
    await agent.advance("1m");
    expect(answers(await agent.getTask({ id }))).toEqual(expected);
  });

  it("takes back the chunks of an attempt that fails or times out", async () => {
    const work = async (step) => {
      await step.emit(`try ${step.attempt}`);
      if (step.attempt === 1) throw new Error("cut");
      if (step.attempt === 2) await never();
    };
    const agent = start(
      durable(async (task) => {
        await task.step("a", saying("Hello. "));
        await task.step("b", work, { retries: 2, timeout: "5s" });
      }),
    );
    const following = shown(agent.stream("go"));
    await agent.advance(0);
    await agent.advance("1m");
    const kept = "Hello. ";
    expect(await following).toEqual([kept, `${kept}try 1`, kept, `${kept}try 2`, kept, `${kept}try 3`, `${kept}try 3`]);
  });

  it("ignores an attempt that goes on after its timeout", async () => {
    const late = {};
    const work = async ({ emit }) => {
      late.emit = emit;
      await never();
    };
    const agent = start(durable((task) => task.step("a", work, { timeout: "1s" }).catch(() => task.ask("Well?"))));
    const id = await begin(agent);
    await agent.advance("2s");
    await expect(late.emit("late")).rejects.toThrow("has ended");
    expect(answers(await agent.getTask({ id }))).toEqual([]);
  });

  it.each([
    ["is canceled", (agent, id) => agent.cancelTask({ id }), "CANCELED"],
    ["passes its deadline", (agent) => agent.advance("2h"), "FAILED"],
  ])("leaves no half answer when the task %s", async (_, end, state) => {
    const run = (task) => task.step("a", saying("whole ")).then(() => task.step("b", half));
    const agent = start(durable(run, { deadline: "1h" }));
    const id = await begin(agent);
    expect(answers(await agent.getTask({ id }))).toEqual(["whole half"]);
    await end(agent, id);
    const task = await agent.getTask({ id });
    expect([stateOf(task), answers(task)]).toEqual([state, ["whole "]]);
  });

  describe("while a cancel on another replica is on its way to the store", () => {
    /** Each try to store the cancel ends the handler's wait for `tried`, and arrives after the handler's next write. */
    async function canceled(run, shownBefore) {
      let tried = gate();
      let signal: AbortSignal;
      const agent = durable((task) => {
        signal = task.signal;
        return run(task, () => tried.opened);
      });
      const store = memoryStore();
      const running = await (await served(agent, { store })).client();
      const { id } = await running.send("go", { returnImmediately: true });
      await eventually(async () => expect(signal && answers(await running.getTask({ id }))).toEqual(shownBefore));

      const position = async () => (await store.heads([id]))[0].position;
      const commit = store.commit.bind(store);
      vi.spyOn(store, "commit").mockImplementation(async (changes) => {
        if (changes.some(({ status }) => status?.state === "TASK_STATE_CANCELED")) {
          const before = await position();
          await eventually(async () => {
            tried.open();
            tried = gate();
            expect(signal.aborted || (await position()) > before).toBe(true);
          });
        }
        return commit(changes);
      });
      const other = await (await served(agent, { store })).client();
      const task = await other.cancelTask({ id });
      return [stateOf(task), answers(task)];
    }

    const endless = (tried) => async (step) => {
      for (;;) await tried().then(() => step.emit("half"));
    };

    it("takes back a step that begins to stream and never pauses", async () => {
      const run = (task, tried) => task.step("a", endless(tried));
      expect(await canceled(run, [])).toEqual(["CANCELED", [""]]);
    });

    it("keeps a step that finishes", async () => {
      const run = async (task, tried) => {
        await task.step("a", ({ emit }) => emit("whole").then(tried));
        await task.step("b", endless(tried));
      };
      expect(await canceled(run, ["whole"])).toEqual(["CANCELED", ["whole"]]);
    });
  });

  it("leaves no half answer after a crash, even if the next attempt emits nothing", async () => {
    const work = vi.fn(() => "quiet").mockImplementationOnce(half);
    const agent = start(durable((task) => task.step("a", work)));
    const id = await begin(agent);
    await agent.crash();
    expect(answers(await agent.settled(id))).toEqual(["quiet"]);
  });

  it("keeps parallel steps apart, and records the one that finishes first at once", async () => {
    const slow = vi.fn(saying("slow ", "one. ")).mockImplementationOnce(half);
    const quick = vi.fn(saying("quick ", "one. "));
    const agent = start(durable((task) => Promise.all([task.step("a", slow), task.step("b", quick)]).then(() => {})));
    const id = await begin(agent);
    await agent.crash();
    expect(answers(await agent.settled(id))).toEqual(["quick one. slow one. "]);
    expect(quick).toHaveBeenCalledOnce();
  });

  it("joins the halves of a character", async () => {
    const agent = start(durable((task) => task.step("a", saying("\ud83d", "\ude00"))));
    expect(answers(await agent.send("go"))).toEqual(["😀"]);
  });

  it("gives the same answer after a crash at any point", async () => {
    const flaky = async (step) => {
      await saying("b1 ", "b2 ")(step);
      if (step.attempt === 1) throw new Error("cut");
    };
    const agent = durable(async (task) => {
      await task.step("a", saying("a1 ", "a2 "));
      await task.step("b", flaky, { retries: 1 });
      return task.step("c", saying("c"));
    });
    await testCrashes(agent, async (started) => {
      const id = await begin(started);
      await started.advance("1m");
      expect(answers(await started.settled(id))).toEqual(["a1 a2 b1 b2 c"]);
    });
  });
});

it("usage is recorded with each attempt for the operator, and not for the caller", async () => {
  const work = ({ usage, attempt }) => {
    usage({ model: "secret-model", inputTokens: 10 * attempt, outputTokens: Number.NaN });
    if (attempt === 1) throw new Error("cut");
  };
  const agent = start(durable((task) => task.step("model", work, { retries: 1 })));
  const id = await begin(agent);
  await agent.advance("1m");
  const { timeline, task } = await agent.inspect(id);
  expect(timeline.flatMap(({ usage }) => usage ?? [])).toEqual([
    { model: "secret-model", inputTokens: 10 },
    { model: "secret-model", inputTokens: 20 },
  ]);
  expect(JSON.stringify(task)).not.toContain("secret-model");
});

describe("a nested step that fails", () => {
  const writing = (opening) =>
    durable(async (task) => {
      await task.step("open", saying(opening));
      async function write({ attempt }) {
        await task.step("body", saying("draft ", `${attempt}`));
        await task.sleep("1s");
        if (attempt === 1) throw new Error("Not good enough");
      }
      const closing = task.sleep(500).then(() => task.step("aside", saying("(enclosed) ")));
      await Promise.all([task.step("write", write, { nested: true, retries: 1, backoff: 0 }), closing]);
      return task.step("close", saying("."));
    });

  it.each([1, 60_000])(
    "takes back what its steps have emitted, and not the %i words before, at any crash",
    async (words) => {
      const opening = "Dear Ada, ".repeat(words);
      await testCrashes(async () => {
        const agent = start(writing(opening));
        const id = await begin(agent);
        await agent.advance("1m");
        const [answer, ...others] = answers(await agent.getTask({ id }));
        expect([answer.startsWith(opening), others]).toEqual([true, []]);
        expect(["(enclosed) draft 2.", "draft 2(enclosed) ."]).toContain(answer.slice(opening.length));
      });
    },
  );
});
