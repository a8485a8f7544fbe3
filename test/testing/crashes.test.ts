import { hasSubscribers } from "node:diagnostics_channel";
import { once } from "node:events";
import { createServer, get } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type Agent, connect, type DurableTaskHandle, defineAgent, serve, textOf } from "holdfast-a2a";
import { type TestAgent, testAgent, testCrashes, watchCalls } from "holdfast-a2a/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";

const durable = (run: (task: DurableTaskHandle) => unknown, name = "shop"): Agent =>
  defineAgent({ name, description: "Sells", durable: true, run });

async function begin(agent: TestAgent): Promise<string> {
  return (await agent.send("go", { returnImmediately: true })).id ?? "";
}

async function failureOf(check: Promise<unknown>): Promise<string> {
  return check.then(
    () => "It passed",
    (error: Error) => error.message,
  );
}

/** A loopback server that answers each request with three chunks. */
async function service(): Promise<string> {
  const server = createServer(async (_request, response) => {
    for (const word of ["one ", "two ", "three"]) await new Promise((resolve) => response.write(word, resolve));
    response.end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function warnings(): string[] {
  const seen: string[] = [];
  const spy = vi.spyOn(process, "emitWarning").mockImplementation((text) => void seen.push(String(text)));
  onTestFinished(() => spy.mockRestore());
  return seen;
}

class Bank {
  readonly #charges = new Set<string>();
  charge(key: string = crypto.randomUUID()): void {
    this.#charges.add(key);
  }
  get count(): number {
    return this.#charges.size;
  }
}

describe("a correct agent passes", () => {
  test("with a crash before and after each thing that it records", async () => {
    let charges = 0;
    const shop = durable(async (task) => {
      await task.step("charge", () => void charges++);
      return "Paid";
    });
    expect(await testCrashes(shop, "go")).toEqual({
      varying: [],
      crashes: expect.arrayContaining([
        "before the message is recorded",
        "after the message is recorded",
        'before step "charge" is recorded',
        'after step "charge" is recorded',
        "replay at every wait",
      ]),
    });
    charges = 0;
    await testCrashes(shop, "go", { only: 'before step "charge" is recorded' });
    expect(charges, "once without a crash, and twice with it").toBe(3);
    charges = 0;
    await testCrashes(shop, "go", { only: 'after step "charge" is recorded' });
    expect(charges).toBe(2);
  });

  test("with sleeps, retries and continueAsNew, through which a message alone skips", async () => {
    const { crashes, varying } = await testCrashes(
      durable(async (task) => {
        const round = Number(task.continuedWith ?? 0);
        await task.step("look", ({ attempt }) => (attempt < 2 ? Promise.reject(new Error("Busy")) : 1), { retries: 1 });
        await task.sleep("3 days");
        await task.annotate({ round });
        return round < 1 ? task.continueAsNew(round + 1) : `Done with ${task.id}`;
      }),
      "go",
    );
    expect(crashes).toContain("after continueAsNew is recorded");
    expect(crashes).toContain('before step "look" (#4) is recorded');
    expect(varying).toEqual([]);
  });

  test("with parallel steps, artifacts and a stream over HTTP", async () => {
    const url = await service();
    const { crashes, varying } = await testCrashes(
      durable(async (task) => {
        const read = async (name: string) =>
          task.artifact(`${name}: ${await task.step(name, async () => (await fetch(url)).text())}`);
        await Promise.all(["a", "b", "c"].map(read));
        return task.stream(async () => (await fetch(url)).body?.pipeThrough(new TextDecoderStream()) ?? []);
      }),
      "go",
    );
    expect(crashes.length).toBeGreaterThan(10);
    expect(varying).toEqual([]);
  });

  test("with a scenario that answers, signals, calls back, authorizes and advances", async () => {
    const { crashes } = await testCrashes(async () => {
      const urls: string[] = [];
      const agent = testAgent(
        durable(async (task) => {
          const { approved } = await task.ask("Approve?", z.object({ approved: z.boolean() }));
          const token = await task.waitFor("login", { auth: "Sign in" });
          const paid = [await task.waitFor("paid"), await task.waitFor("paid")];
          const shipped = await task.waitFor("shipped", { callback: (url) => void urls.push(url) });
          await task.sleep("30m");
          return `${approved} ${token} ${paid} ${shipped}`;
        }),
      );
      const asked = await agent.send("go");
      const { id = "" } = await agent.send({ approved: true }, { task: asked });
      await agent.authorize(id, "login", "secret");
      await agent.signal(id, "paid", 1);
      await agent.signal(id, "paid", 2);
      await agent.advance(0);
      await agent.callback(urls[0] ?? "", "parcel");
      await agent.advance("30m");
      const task = await agent.settled(id);
      expect(textOf(task)).toBe("true secret 1,2 parcel");
      return task;
    });
    expect(crashes).toContain("after the answer is recorded");
    expect(crashes).toContain('after the signal "paid" is recorded');
    expect(crashes).toContain('before the callback step of waitFor "shipped" is recorded');
  });

  test("with streams that the scenario reads across the crash", async () => {
    async function* words() {
      for (const word of ["a", "b", "c"]) yield await sleep(0, word);
    }
    const shop = durable(async (task) => {
      await task.stream(words);
      await task.waitFor("more");
      await task.stream(words);
    });
    const { crashes } = await testCrashes(shop, async (agent) => {
      let text = "";
      let following: Promise<unknown[]> | undefined;
      const follow = async (id: string) => {
        const states = [];
        for await (const { task, statusUpdate } of agent.subscribeToTask({ id })) {
          if (task) await agent.signal(id, "more");
          states.push(statusUpdate?.status.state);
        }
        return states;
      };
      for await (const { task, artifactUpdate } of agent.stream("go")) {
        if (task) following = follow(task.id);
        text += textOf(artifactUpdate?.artifact);
      }
      expect(text).toBe("abcabc");
      expect((await following)?.at(-1)).toBe("TASK_STATE_COMPLETED");
    });
    expect(crashes).toContainEqual(expect.stringContaining("after the next chunk"));
  });

  test("with a call to a peer, which is crashed too", async () => {
    const { crashes } = await testCrashes(async () => {
      const supplier = testAgent(durable(async (task) => `${await task.ask("How many?")} boxes`, "supplier"));
      const shop = durable(async (task) => textOf(await task.call("https://supplier.test", "order")));
      const agent = testAgent(shop, { peers: { "https://supplier.test": supplier } });
      expect(textOf(await agent.send("7", { task: await agent.send("go") }))).toBe("7 boxes");
    });
    expect(crashes).toContain('after the id of the delegated task in "shop" is recorded');
    expect(crashes).toContain('before the question in "supplier" is recorded');
  });

  test("with a peer on a real server, whose client the handler makes", async () => {
    const supplier = defineAgent({ name: "supplier", description: "Supplies", run: () => "Sent" });
    const server = await serve(supplier, { port: 0, host: "127.0.0.1", store: "memory:", logger: false });
    onTestFinished(() => server.close());
    const shop = durable(async (task) => textOf(await task.call(await connect(server.url), "order")));
    expect((await testCrashes(shop, "go")).varying).toEqual([]);
  });

  test("with a step that times out on the test's clock", async () => {
    const shop = durable((task) =>
      task.step("hang", () => new Promise(() => {}), { timeout: "1m" }).catch(() => "Late"),
    );
    const { crashes } = await testCrashes(
      shop,
      async (agent) => {
        const id = await begin(agent);
        await agent.advance("1m");
        expect(textOf(await agent.settled(id))).toBe("Late");
      },
      { timeout: "1s" },
    );
    expect(crashes).toContain('before step "hang" is recorded');
  });

  test("with a slow step before a sleep, which the clock waits for", async () => {
    const shop = durable(async (task) => {
      await task.step("slow", () => sleep(10));
      await task.sleep("1h");
    });
    await testCrashes(shop, async (agent) => {
      const id = await begin(agent);
      await agent.advance("1h");
      expect((await agent.getTask({ id })).status.state).toBe("TASK_STATE_COMPLETED");
    });
  });

  test("with a cancel, an upgrade, a skill and a generator", async () => {
    const waiting = (word: string) =>
      defineAgent({
        name: "shop",
        description: "Sells",
        durable: true,
        skills: [
          {
            id: "sell",
            name: "Sell",
            description: "Sells",
            async *run(task) {
              yield await task.ask("What?");
              yield word;
            },
          },
        ],
      });
    await testCrashes(waiting("old"), async (agent) => {
      const sell = async () => agent.send("sell", { task: await agent.send("hello") });
      const [first, second] = [await sell(), await sell()];
      await agent.cancelTask({ id: first.id ?? "" });
      await agent.crash(waiting("new"));
      expect(textOf(await agent.send("tea ", { task: second }))).toBe("tea new");
    });
  });

  test("with a step that repeats its effect under the same key", async () => {
    await testCrashes(async () => {
      const bank = watchCalls("bank", new Bank());
      await testAgent(durable((task) => task.step("charge", ({ key }) => bank.charge(key)))).send("go");
      expect(bank.count).toBe(1);
    });
  });

  test("with a random step, and a warning names what could not be compared", async () => {
    const seen = warnings();
    const shop = durable(async (task) => ({ fixed: 1, drawn: await task.step("draw", Math.random) }));
    const path = "tasks[0].artifacts[0].parts[0].data.drawn";
    expect((await testCrashes(shop, "go")).varying).toEqual([path]);
    expect(seen).toEqual([expect.stringContaining(`did not compare ${path}`)]);
    expect((await testCrashes(shop, "go", { ignore: /drawn$/ })).varying).toEqual([]);
    expect(seen).toHaveLength(1);
  });
});

describe("a mistake is reported", () => {
  test("an effect in a step that is not safe to repeat", async () => {
    const check = testCrashes(async () => {
      const bank = new Bank();
      await testAgent(durable((task) => task.step("charge", () => bank.charge()))).send("go");
      return { charges: bank.count };
    });
    expect(await failureOf(check)).toMatchInlineSnapshot(`
      "With a crash before step "charge" is recorded:
        The result differs at returned.charges
          without the crash: 1
          with it:           2
        The step then runs again. Keep side effects in steps, and make them safe to repeat with the step's key.
        To run it alone, add the option only: 'before step "charge" is recorded'"
    `);
  });

  test("an assertion that a crash breaks, with its error as the cause", async () => {
    const check = testCrashes(async () => {
      const bank = new Bank();
      await testAgent(durable((task) => task.step("charge", () => bank.charge()))).send("go");
      expect(bank.count).toBe(1);
    });
    await expect(check).rejects.toMatchObject({
      message: expect.stringContaining("The test threw: expected 2 to be 1"),
      cause: { actual: 2 },
    });
  });

  const outside = (effect: (task: DurableTaskHandle) => unknown) =>
    durable(async (task) => {
      await task.step("first", () => 1);
      await effect(task);
      await task.step("second", () => 2);
    });

  test("fetch outside a step, without its query, unless it is ignored", async () => {
    const url = await service();
    const shop = outside(async (task) => (await fetch(`${url}/orders/${task.id}?key=k`, { method: "POST" })).text());
    expect((await failureOf(testCrashes(shop, "go"))).replace(url, "URL")).toMatchInlineSnapshot(`
      "With a crash before step "second" is recorded:
        POST URL/orders/<id> was called outside a step, and a replay called it again. Put it in task.step.
        To run it alone, add the option only: 'before step "second" is recorded'

      2 more runs failed."
    `);
    await testCrashes(shop, "go", { ignore: /^POST .*orders/ });
  });

  test("node:http outside a step", async () => {
    const url = await service();
    const shop = outside(
      () => new Promise((resolve) => get(`${url}/ping`, (reply) => reply.resume().on("end", resolve))),
    );
    expect(await failureOf(testCrashes(shop, "go"))).toContain(`GET ${url}/ping was called outside a step`);
  });

  test("a watched function, method or nested method outside a step", async () => {
    const notify = watchCalls("notify", vi.fn());
    const shop = watchCalls("shop", { bank: new Bank() });
    const message = await failureOf(
      testCrashes(
        outside(() => [notify(), shop.bank.charge()]),
        "go",
      ),
    );
    expect(message).toContain("notify() was called outside a step");
    expect(message).toContain("shop.bank.charge() was called outside a step");
    expect(notify).toHaveBeenCalled();
  });

  test("a message to a peer without task.call, and an effect in onQuestion", async () => {
    const supplier = testAgent(durable((task) => task.ask("How many?"), "supplier"));
    const direct = outside(() => supplier.send("order"));
    expect(await failureOf(testCrashes(direct, "go"))).toContain('sendMessage to "supplier" was called outside');
    const onQuestion = watchCalls("answer", () => "7");
    const answering = durable((task) => task.call(supplier, "order", { onQuestion }));
    expect(await failureOf(testCrashes(answering, "go"))).toContain("answer() was called outside");
  });

  test("an effect that a wait repeats even without a crash", async () => {
    const notify = watchCalls("notify", () => {});
    const shop = durable(async function* (task) {
      notify();
      await task.sleep("1h");
      yield "Done";
    });
    expect(await failureOf(testCrashes(shop, "go"))).toMatch(/^The test fails even without a crash.\nnotify\(\) was/);
  });

  test.each([
    ["Date.now", () => Date.now()],
    ["Math.random", () => Math.random()],
    ["a new id", () => crypto.randomUUID()],
  ])("%s outside a step, in the result or in a question", async (_, draw) => {
    const returning = outside((task) => task.artifact(`Ticket ${draw()}`));
    expect(await failureOf(testCrashes(returning, "go"))).toContain("called task.artifact with something else");
    expect(await failureOf(testCrashes(durable(draw), "go"))).toMatch(
      /^With a crash before .*\n.*returned something else on a replay.*\n +at first: .*\n +on the replay: /,
    );
    const asking = durable((task) => task.ask(`Is ${draw()} right?`));
    expect(await failureOf(testCrashes(asking, "go"))).toContain("called task.ask with something else");
  });

  test("a coin outside a step, although the first replay agrees with it by chance", async () => {
    let runs = 0;
    let ends = 0;
    const check = testCrashes(async () => {
      const side = runs++ % 2;
      let calls = 0;
      const shop = durable(() => (++calls === 2 && ++ends > 1 ? 1 - side : side));
      await testAgent(shop).send("go");
    });
    expect(await failureOf(check)).toContain("returned something else on a replay");
  });

  test("randomness outside a step that changes the path", async () => {
    const shop = durable(async (task) => {
      await task.step(`step ${Math.random()}`, () => 1);
      await task.step("last", () => 2);
    });
    expect(await failureOf(testCrashes(shop, "go"))).toContain("A replay took another path");
  });

  test("a task that a crash leaves stuck", async () => {
    const check = testCrashes(
      async () => {
        let looks = 0;
        const shop = durable(async (task) => {
          const hadMissed = await task.step("look", () => ++looks > 1);
          if (hadMissed) await task.waitFor("never");
        });
        await testAgent(shop).send("go");
      },
      { timeout: 500 },
    );
    expect(await failureOf(check)).toMatchInlineSnapshot(`
      "With a crash before step "look" is recorded:
        The test is stuck: nothing was recorded for 500 ms. If it is only slow, raise the option timeout.
          A task of "shop" is working, and waits for a signal or a callback.
        The step then runs again. Keep side effects in steps, and make them safe to repeat with the step's key.
        To run it alone, add the option only: 'before step "look" is recorded'"
    `);
  });

  test("a test that never ends, fails anyway, or crashes nothing", async () => {
    const sleeper = durable((task) => task.sleep("1s"));
    const closed = vi.fn();
    const blocked = (agent: TestAgent) => agent.send("go").finally(closed);
    expect(await failureOf(testCrashes(sleeper, blocked, { timeout: 200 }))).toContain("advanced by 1000 ms");
    await vi.waitFor(() => expect(closed).toHaveBeenCalled());
    const endless = durable((task) => task.sleep("1m").then(() => task.continueAsNew(0)));
    expect(await failureOf(testCrashes(endless, "go"))).toContain("had not ended after 2000 commits");
    const broken = durable((task) => task.call("https://nobody.test", "hello"));
    expect(await failureOf(testCrashes(broken, "go"))).toContain("not among the peers");
    expect(await failureOf(testCrashes(sleeper, () => {}))).toContain("found nothing to crash");
  });
});

test("two checks at once keep apart, and leave no subscriber behind", async () => {
  const notify = watchCalls("notify", () => {});
  const results = await Promise.all(
    [durable((task) => task.step("notify", notify)), durable(notify)].map((shop) => failureOf(testCrashes(shop, "go"))),
  );
  expect(results).toEqual(["It passed", expect.stringContaining("notify() was called outside")]);
  expect(hasSubscribers("undici:request:create") || hasSubscribers("http.client.request.start")).toBe(false);
});

const shop = durable(() => "Sold");
const loosely = testCrashes as (...args: unknown[]) => Promise<unknown>;

test.each([
  [[], "takes an agent and a message"],
  [[shop], "takes an agent and a message"],
  [[() => shop, "go"], "the second argument is the options"],
  [[{ ...shop, durable: false }, "go"], "durable: true"],
  [[{ ...shop, run: 3 }, "go"], "run must be a function"],
  [[testAgent(shop), "go"], "not what testAgent gives"],
  [[shop, "go", { onyl: "x" }], "onyl is not an option"],
  [[() => {}, { peers: {} }], "Give it to testAgent"],
  [[shop, "go", { only: "never" }], "They are:\n  before the message is recorded"],
  [[shop, "go", { ignore: "x" }], "regular expression"],
  [[shop, "go", { timeout: 0 }], "timeout must be"],
  [[shop, (agent: TestAgent) => agent.send("go", { messageId: "m1" })], "only by a UUID"],
  [[() => testCrashes(shop, "go")], "inside another"],
])("bad arguments get a clear error (%#)", async (args, message) => {
  expect(await failureOf(loosely(...args))).toContain(message);
});

test("watchCalls refuses what it cannot watch", () => {
  expect(() => watchCalls("bank", Object.freeze({ charge() {} }))).toThrow("frozen");
  expect(() => watchCalls("bank", undefined as never)).toThrow("takes a name and a function or an object");
});
