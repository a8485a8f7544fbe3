import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";

/** What each folder of src/ may import, beside itself and whatever those may. */
const BUILDS_ON = {
  protocol: [],
  system: ["protocol"],
  "store/ports": ["protocol"],
  bindings: ["protocol"],
  security: ["bindings"],
  schemas: ["protocol"],
  forms: ["schemas"],
  telemetry: ["bindings"],
  client: ["security", "schemas", "telemetry"],
  agent: ["client", "system"],
  conformance: ["client"],
  tasks: ["store/ports", "system", "security", "telemetry"],
  store: ["tasks"],
  engine: ["agent", "tasks"],
  server: ["engine", "store"],
  bridges: ["index.ts", "forms", "toolkit"],
  testing: ["server"],
  "index.ts": ["server"],
  toolkit: ["server"],
  gateway: ["server"],
  hub: ["index.ts", "toolkit", "gateway", "bridges"],
  console: ["index.ts", "hub", "bridges", "conformance"],
  cli: ["console"],
};
/** The CLI, the console, the hub and each bridge are written as a user would write them. */
const APPLICATION = /^(cli|console|hub|bridges\/[^/]+)(\/|$)/;
/** Entry points that run without Node. */
const PORTABLE = [
  "client/index.ts",
  "server/fetch/index.ts",
  "protocol/index.ts",
  "forms/index.ts",
  "bridges/ai-sdk-chat/index.ts",
];
const NEEDS_NODE = /^(node:|undici|@grpc\/|better-sqlite3|pg$|pino|jiti)/;

const root = new URL("../src/", import.meta.url);
const files = readdirSync(root, { recursive: true }).filter((file) => /\.tsx?$/.test(file));
const manifest = JSON.parse(readFileSync(new URL("../package.json", root), "utf8"));
const sourceOf = (built) => built?.replace(/^\.\/dist\/(.*)js$/, "$1ts");
const entryPoints = Object.values(manifest.exports).map((targets) => sourceOf(targets.default));
const layerOf = (file) =>
  Object.keys(BUILDS_ON).findLast((layer) => layer.includes("/") && file.startsWith(`${layer}/`)) ?? file.split("/")[0];
const allowed = (layer) => [layer, ...BUILDS_ON[layer].flatMap(allowed)];

/**
 * A file of src/ by its path there, or a package by its name. With `types`, `#name` is each of its files, and otherwise
 * the one for outside Node.
 */
function importsOf(file, { types }) {
  const source = readFileSync(new URL(file, root), "utf8");
  const statements = /^(?:import|export)( type)? [^;]*?from "(.+?)";|(?:^import |\bimport\(\s*)"(.+?)"/gms;
  return [...source.matchAll(statements)]
    .filter(([, typeOnly]) => types || !typeOnly)
    .map(([, , written, loaded]) => written ?? loaded)
    .flatMap((name) => {
      const targets = manifest.imports[name];
      if (!targets) return name;
      return (types ? Object.values(targets) : [targets.default]).map(sourceOf);
    })
    .map((name) => (name.startsWith(".") ? posix.join(posix.dirname(file), name) : name));
}

const edges = files.flatMap((file) =>
  importsOf(file, { types: true })
    .filter((target) => files.includes(target))
    .map((target) => [file, target]),
);

test("imports point one way, towards protocol/", () => {
  expect(edges.length).toBeGreaterThan(files.length);
  expect(edges.filter(([from, to]) => !allowed(layerOf(from)).includes(layerOf(to)))).toEqual([]);
});

test("the CLI, the console, the hub and the bridges import only the package's entry points", () => {
  const applicationOf = (file) => APPLICATION.exec(file)?.[1];
  const outgoing = edges.filter(([from, to]) => applicationOf(from) && applicationOf(from) !== applicationOf(to));
  expect(outgoing).toContainEqual(["cli/commands/console.ts", "console/index.ts"]);
  const allowedTargets = [...entryPoints, "bridges/agent-loop/index.ts"];
  expect(outgoing.filter(([, to]) => !allowedTargets.includes(to))).toEqual([]);
});

/** The first cycle that a walk along these edges meets, if there is one. */
function cycleIn(edges) {
  const done = new Set();
  function walk(node, path) {
    if (path.includes(node)) return [...path.slice(path.indexOf(node)), node];
    if (done.has(node)) return undefined;
    for (const [from, to] of edges) {
      const cycle = from === node && walk(to, [...path, node]);
      if (cycle) return cycle;
    }
    done.add(node);
  }
  return edges.map(([from]) => walk(from, [])).find(Boolean);
}

test("no files import each other in a circle, not even for types", () => {
  expect(cycleIn([...edges, ["protocol/decode.ts", "cli/main.ts"]])).toContain("cli/main.ts");
  expect(cycleIn(edges)).toBeUndefined();
});

test("nor do the folders of the engine", () => {
  // engine.ts puts the folders together, and the files beside it are what they share.
  const inFolders = edges.filter((edge) => edge.every((file) => /^engine\/(?!engine\.ts)/.test(file)));
  const folders = inFolders.map((edge) => edge.map(posix.dirname));
  expect(cycleIn(folders.filter(([from, to]) => from !== to))).toBeUndefined();
});

test("the gateway imports nothing of the engine, and reaches its records only through the store's ports", () => {
  const targets = files
    .filter((file) => file.startsWith("gateway/"))
    .flatMap((file) => importsOf(file, { types: true }));
  expect(targets).toContain("store/ports/index.ts");
  expect(targets.filter((target) => /^(engine|store\/(sql|sqlite|postgres|memory))\b/.test(target))).toEqual([]);
});

test("only the module of transitions builds a write", () => {
  const buildsWrite = (file) =>
    /\b(ifPosition|ifDue|ifOpen|assign|renew|restart)( =|:) (?!0,)/.test(readFileSync(new URL(file, root), "utf8"));
  const builders = files.filter((file) => /^(engine|tasks|gateway|server|testing)\//.test(file) && buildsWrite(file));
  expect([...new Set(builders.map((file) => file.replace(/[^/]*$/, "")))]).toEqual(["tasks/transitions/"]);
});

test.each(PORTABLE)("nothing that %s loads needs Node", (entry) => {
  const reached = new Set([entry]);
  for (const file of reached) {
    if (files.includes(file)) for (const target of importsOf(file, { types: false })) reached.add(target);
  }
  expect(reached).toContain("protocol/decode.ts");
  expect([...reached].filter((name) => NEEDS_NODE.test(name))).toEqual([]);
});

test("only its own bridge needs the official SDK", () => {
  const imported = (file) =>
    importsOf(file, { types: true }).some((name) => /^(@a2a-js|bridges\/official)\//.test(name));
  expect(new Set(files.filter(imported).map(posix.dirname))).toEqual(new Set(["bridges/official"]));
});
