import { bearer } from "holdfast-a2a";
import { expect, test } from "vitest";
import { echo, served } from "../support/served.ts";

const TOKEN = "a-long-and-secret-token";
const callers = { [TOKEN]: { id: "alice", role: "buyer", header: `Bearer ${TOKEN}` } };
const agent = { ...echo, auth: bearer((token) => callers[token]), run: (task) => task.caller };

test.each(["wrong", "constructor", "__proto__"])("The token %s is refused with a challenge", async (token) => {
  const client = await (await served(agent)).client({ token });
  await expect(client.send("hi")).rejects.toMatchObject({ code: "UNAUTHENTICATED", challenge: "Bearer" });
});

test("The caller is kept without its credential, whatever the case of the scheme", async () => {
  const client = await (await served(agent)).client({ headers: { authorization: `bearer ${TOKEN}` } });
  expect((await client.send("hi")).artifacts[0].parts[0].data).toEqual({
    id: "alice",
    role: "buyer",
    scheme: "bearer",
  });
});
