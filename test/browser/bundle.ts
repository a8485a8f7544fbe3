import { fileURLToPath } from "node:url";
import { rolldown } from "rolldown";

const CLIENT = fileURLToPath(new URL("../../dist/client/index.js", import.meta.url));

/** These names of `holdfast-a2a/client`, minified for a browser. `eager` are the files that a page loads at once. */
export async function bundleClient(...names) {
  const page = {
    name: "page",
    resolveId: (id) => (id === "page" ? id : null),
    load: (id) => (id === "page" ? `export { ${names} } from ${JSON.stringify(CLIENT)};` : null),
  };
  const build = await rolldown({ input: { client: "page" }, platform: "browser", plugins: [page] });
  const { output } = await build.generate({ format: "esm", minify: true });
  await build.close();
  const chunks = new Map(output.map((chunk) => [chunk.fileName, chunk]));
  const eager = new Set(["client.js"]);
  for (const name of eager) for (const imported of chunks.get(name).imports) eager.add(imported);
  return { chunks, eager };
}
