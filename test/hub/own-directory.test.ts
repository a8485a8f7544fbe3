import { bearer, connect, defineAgent, serve, textOf } from "holdfast-a2a";
import { ForbiddenAddressError, serveGateway } from "holdfast-a2a/gateway";
import { invalidField } from "holdfast-a2a/protocol";
import { expect, onTestFinished, test } from "vitest";

const logger = { info() {}, warn() {}, error() {} };
const local = { port: 0, store: "memory:", logger };

async function agentThatSays(text) {
  const server = await serve(defineAgent({ name: "speaker", description: "Speaks", run: () => text }), local);
  onTestFinished(server.close);
  return server.url;
}

async function gatewayOf(options, open) {
  const gateway = await serveGateway({ ...local, ...options }, open);
  onTestFinished(gateway.close);
  return gateway;
}

test("a Map is a directory, and each call sees it as it is", async () => {
  const agents = new Map();
  let upstreams;
  const { url } = await gatewayOf({}, (context) => {
    upstreams = context.upstreams;
    return agents;
  });
  async function put(id, address) {
    const { card, endpoints } = await upstreams.readCard({ url: address });
    agents.set("speaker", { slug: "speaker", id, url: address, card, endpoints });
  }
  await put("first", await agentThatSays("one"));
  const client = await connect(`${url}/agents/speaker`);
  const task = await client.send("hi");
  expect(textOf(task)).toBe("one");

  await put("second", await agentThatSays("two"));
  expect(textOf(await client.send("hi"))).toBe("two");
  await expect(client.getTask({ id: task.id })).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });

  agents.delete("speaker");
  await expect(client.send("hi")).rejects.toMatchObject({ code: "METHOD_NOT_FOUND" });
});

test("a publisher's address may not be private", async () => {
  const url = await agentThatSays("one");
  const opening = serveGateway(local, ({ upstreams }) => upstreams.readCard({ url, publisher: "eve" }));
  await expect(opening).rejects.toBeInstanceOf(ForbiddenAddressError);
});

test("a directory's routes are behind the gateway's sign-in", async () => {
  const known = (name) => bearer((token) => (token === `token-of-${name}` ? { id: name } : undefined));
  const routes = [
    { method: "GET", path: "/me/*", access: "callers", handle: ({ caller, rest }) => ({ id: caller.id, rest }) },
    {
      method: "POST",
      path: "/add",
      access: "publishers",
      handle: (_request, { id }) => Promise.reject(invalidField("url", `is not ${id}'s`)),
    },
  ];
  const { url } = await gatewayOf({ auth: known("ann"), publishers: known("bob") }, () => ({ get() {}, routes }));
  async function ask(method, path, name) {
    const response = await fetch(url + path, { method, headers: { authorization: `Bearer token-of-${name}` } });
    return [response.status, await response.json()];
  }
  expect(await ask("GET", "/me/a/b", "ann")).toEqual([200, { id: "ann", rest: "a/b" }]);
  expect(await ask("GET", "/me/a", "bob")).toMatchObject([401, { errorCode: "UNAUTHENTICATED" }]);
  expect(await ask("POST", "/add", "ann")).toMatchObject([401, { errorCode: "UNAUTHENTICATED" }]);
  expect(await ask("POST", "/add", "bob")).toEqual([
    400,
    { errorCode: "INVALID_ARGUMENT", message: "url is not bob's" },
  ]);
});

test("a gateway needs a directory, and only its own options", async () => {
  await expect(serveGateway(local)).rejects.toThrow("a function that gives its agents");
  await expect(serveGateway(local, () => [])).rejects.toThrow("must give a Map of agents");
  await expect(serveGateway({ agents: [] }, () => new Map())).rejects.toThrow(
    "agents is not an option of serveGateway",
  );
});
