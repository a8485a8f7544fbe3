import { cpSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { CliError, orUsageError } from "../errors.ts";
import { utf8 } from "../input.ts";
import { manifest } from "../manifest.ts";
import { FieldPrinter } from "../output/field-printer.ts";
import { shellWord } from "../output/terminal.ts";
import { aiSdk } from "../templates/ai-sdk.ts";
import { basic } from "../templates/basic.ts";
import { GITIGNORE, SCRIPTS, type Template, TSCONFIG } from "../templates/project.ts";

const TEMPLATES = { basic, "ai-sdk": aiSdk };

/**
 * Where the project gets its copy of Holdfast. A version would fetch whatever a registry has under our name, and a link
 * to the running copy would have npm build it again.
 */
const COPY = `vendor/${manifest.name}`;

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

export function initProject(folder: string, flags: { template: keyof typeof TEMPLATES }): void {
  const template = TEMPLATES[flags.template];
  const root = resolve(folder);
  const has = (file: string): boolean =>
    orUsageError(`Cannot use ${folder}`, () => lstatSync(join(root, file), { throwIfNoEntry: false })) !== undefined;
  const name =
    basename(root)
      .toLowerCase()
      .match(/[a-z0-9]+/g)
      ?.join("-")
      .slice(0, 100) ?? "agent";
  const hasPackage = has("package.json");
  const installed = hasPackage ? dependenciesIn(join(root, "package.json")) : [];
  const needsCopy = !installed.includes(manifest.name);
  const sources = template.files(name);
  const inTheWay = [...Object.keys(sources), ...(needsCopy ? [COPY] : [])].filter(has);
  if (inTheWay.length > 0) {
    const hint = "Name a new folder: holdfast init my-agent";
    throw new CliError("USAGE", `${root} already has ${inTheWay.join(", ")}, so nothing was written`, { hint });
  }

  const files = Object.entries({
    ...sources,
    ".gitignore": GITIGNORE,
    // A package that exists has its own way to compile.
    ...(!hasPackage && { "package.json": json(packageOf(name, template)), "tsconfig.json": json(TSCONFIG) }),
  }).filter(([file]) => !has(file));
  orUsageError(`Cannot write in ${folder}`, () => {
    mkdirSync(root, { recursive: true });
    if (needsCopy) copyOurselves(join(root, COPY));
    for (const [file, content] of files) writeFileSync(join(root, file), content, { flag: "wx" });
  });

  const out = new FieldPrinter();
  out.field("Wrote", [...files.map(([file]) => file), ...(needsCopy ? [COPY] : [])].join(", "));
  const enter = root === process.cwd() ? [] : [`cd ${shellWord(folder.startsWith("-") ? root : folder)}`];
  // Without --no, npm would offer to fetch a package called holdfast.
  const run = (script: keyof typeof SCRIPTS): string =>
    hasPackage ? `npm exec --no -- ${SCRIPTS[script]}` : `npm run ${script}`;
  const missing = Object.entries(template.dependencies)
    .filter(([dependency]) => !installed.includes(dependency))
    .map(([dependency, range]) => shellWord(`${dependency}@${range}`));
  const toAdd = hasPackage ? ["jiti", ...missing, ...(needsCopy ? [`./${COPY}`] : [])] : [];
  const install = ["npm install", ...toAdd].join(" ");
  out.block("Next", [...enter, install, run("test"), run("dev")].join("\n"));
  out.field("Then, in another terminal", run("chat"));
  if (template.modelAdvice) out.field("Model", template.modelAdvice);
}

function dependenciesIn(path: string): string[] {
  const { dependencies, devDependencies } = orUsageError(`Cannot read ${path}`, () =>
    JSON.parse(utf8(readFileSync(path))),
  );
  return Object.keys({ ...dependencies, ...devDependencies });
}

function packageOf(name: string, template: Template): object {
  const { dependencies, devDependencies, allowScripts } = manifest;
  return {
    name,
    private: true,
    type: "module",
    scripts: SCRIPTS,
    dependencies: { [manifest.name]: `file:${COPY}`, ...template.dependencies },
    devDependencies: {
      "@types/node": dependencies["@types/node"],
      jiti: dependencies.jiti,
      typescript: devDependencies?.typescript ?? "*",
    },
    allowScripts,
  };
}

function copyOurselves(target: string): void {
  cpSync(fileURLToPath(new URL("../..", import.meta.url)), join(target, "dist"), { recursive: true });
  // Many repositories ignore every folder named dist.
  writeFileSync(join(target, ".gitignore"), "!dist\n");
  // The tools' versions stay out, or npm would install them all.
  writeFileSync(join(target, "package.json"), json({ ...manifest, scripts: undefined, devDependencies: undefined }));
}
