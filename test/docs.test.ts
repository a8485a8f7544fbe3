import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { makeFolder } from "./support/folder.ts";
import { start } from "./support/process.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const pages = ["README.md", ...readdirSync(join(root, "docs")).map((name) => `docs/${name}`)].filter(
  (page) => page.endsWith(".md") && existsSync(join(root, page)),
);
const read = (page) => readFileSync(resolve(root, page), "utf8").replaceAll("\r\n", "\n");
const FENCE = /^ *```(\w*).*\n([\s\S]*?)^ *```$/gm;

/**
 * Each block is a file in a folder named for its page, padded so that an error gives the page's own line number. A
 * first line such as `// echo.ts` names the file, so that later blocks can import it.
 */
function blocksOf(page) {
  const text = read(page);
  const blocks = [...text.matchAll(FENCE)].filter(([, language]) => /^(ts|typescript)$/.test(language));
  return blocks.map(({ 2: code, index }) => {
    const line = text.slice(0, index).split("\n").length;
    const name = /^ *\/\/ ([\w/-]+\.ts)\b/.exec(code)?.[1] ?? `block-${line}.ts`;
    return [`${page}/${name}`, `${"\n".repeat(line)}${code}`];
  });
}

test("every TypeScript block compiles against the built package", async () => {
  const blocks = [...pages, "skills/holdfast/references/changing-an-agent.md"].flatMap(blocksOf);
  const names = blocks.map(([name]) => name);
  expect(names, "two blocks of one page have the same name").toEqual([...new Set(names)]);
  const compilerOptions = {
    strict: true,
    noEmit: true,
    target: "es2023",
    module: "nodenext",
    moduleDetection: "force",
    allowImportingTsExtensions: true,
    skipLibCheck: true,
    types: ["node"],
  };
  const { path, remove } = makeFolder({
    ...Object.fromEntries(blocks.map(([name, code]) => [`pages/${name}`, code])),
    "pages/package.json": '{ "type": "module" }',
    "pages/tsconfig.json": JSON.stringify({ compilerOptions, files: names }),
  });
  onTestFinished(remove);
  const cwd = join(path, "pages");
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(root, join(cwd, "node_modules/holdfast-a2a"), "junction");
  symlinkSync(join(root, "node_modules"), join(path, "node_modules"), "junction");

  const { code, stdout } = await start(join(root, "node_modules/.bin/tsc"), [], { cwd }).ended;
  expect(stdout).toBe("");
  expect(code).toBe(0);
});

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page) {
  const headings =
    read(page)
      .replace(FENCE, "")
      .match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
}

test.each(pages)("every relative link of %s leads somewhere", (page) => {
  const prose = read(page).replace(FENCE, "").replace(/`.*?`/g, "");
  const links = prose.match(/(?<=\]\(|^\[.+\]: )[^\s)]+/gm) ?? [];
  const broken = links.filter((link) => {
    if (/^[a-z]+:/.test(link)) return false;
    const [file, anchor] = link.split("#");
    const target = file ? resolve(root, dirname(page), decodeURI(file)) : page;
    if (!existsSync(resolve(root, target))) return true;
    return anchor && target.endsWith(".md") && !anchorsOf(target).includes(anchor);
  });
  expect(broken).toEqual([]);
});

test.each(["docs/architecture.md", "docs/contributing.md"])("every file and folder that %s names exists", (page) => {
  const paths = read(page).match(/(?<=`)[\w-]+\/[\w./-]*(?=`)/g);
  expect(paths.filter((path) => !existsSync(join(root, path)) && !existsSync(join(root, "src", path)))).toEqual([]);
});
