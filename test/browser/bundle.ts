import { fileURLToPath } from "node:url";
import { rolldown } from "rolldown";

/** All of `holdfast-a2a/client`, or of another entry point, minified for a browser. `eager` are the files that a page loads at once. */
export async function bundleClient(entry = "client") {
  const input = { client: fileURLToPath(new URL(`../../dist/${entry}/index.js`, import.meta.url)) };
  const build = await rolldown({ input, platform: "browser" });
  const { output } = await build.generate({ format: "esm", minify: true });
  await build.close();
  const chunks = new Map(output.map((chunk) => [chunk.fileName, chunk]));
  const eager = new Set(["client.js"]);
  for (const name of eager) for (const imported of chunks.get(name).imports) eager.add(imported);
  return { chunks, eager };
}
