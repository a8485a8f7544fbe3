import { readFileSync } from "node:fs";
import { Help } from "commander";
import { expect, test } from "vitest";
import { createProgram } from "../dist/cli/program.js";

/** A table as Biome formats it. */
function table(head, rows) {
  const cells = [head, ...rows].map((row) => row.map((cell) => cell.replaceAll("|", "\\|")));
  const widths = head.map((_, column) => Math.max(...cells.map((row) => row[column].length)));
  const line = (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`;
  return [cells[0], widths.map((width) => "-".repeat(width)), ...cells.slice(1)].map(line).join("\n");
}

const commandsUnder = (parent) =>
  parent.commands.flatMap((each) => (each.commands.length ? commandsUnder(each) : each));
const link = (heading) => `[${heading}](#${heading.toLowerCase().replaceAll(" ", "-")})`;
const nameOf = (command) => (command.parent.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name());

function flagRow(option) {
  const help = new Help().optionDescription(option);
  const text = help.replace(/\[(A2ACLI_\w+)\]/, "(env: $1)").replace(/\b[A-Z\d]+_\w+/g, "`$&`");
  return [`\`${option.flags}\``, option.mandatory || option.needed ? `required: ${text}` : text];
}

/** A command's flags by the title of their group in its help, which is empty for those in none. */
function groupsOf(command) {
  const groups = new Map();
  for (const option of command.createHelp().visibleOptions(command)) {
    const title = option.helpGroupHeading?.replace(/( \(.*)?:$/, "") ?? "";
    if (option.long !== "--help") groups.set(title, [...(groups.get(title) ?? []), option]);
  }
  return groups;
}

/** The groups of `send` are those of most commands, and are listed once. */
function section(command, shared) {
  const flagsOf = (options) => options?.map(({ flags }) => flags).join();
  const groups = [...groupsOf(command)];
  const common = groups.filter(([title, options]) => flagsOf(options) === flagsOf(shared.get(title)));
  const own = groups.filter((group) => !common.includes(group)).flatMap(([, options]) => options.map(flagRow));
  const help = command.createHelp();
  const given = help.visibleArguments(command).map((each) => [`\`${each.name()}\``, help.argumentDescription(each)]);
  const rows = [...given, ...own];
  return [
    `### ${nameOf(command)}`,
    `\`${help.commandUsage(command)}\`: ${command.description()}.`,
    rows.length > 0 && table(["Argument or flag", "Meaning"], rows),
    common.length > 0 && `Shared flags: ${common.map(([title]) => link(title)).join(", ")}.`,
  ].filter(Boolean);
}

test("the reference of the command line is what the program declares", async () => {
  const commands = commandsUnder(createProgram());
  const shared = groupsOf(commands.find((command) => nameOf(command) === "send"));
  shared.delete("");
  const blocks = [
    "# Command reference",
    "Every command and flag, generated from the program. [The command line](cli.md) explains how to use them.\n" +
      "Each command takes `-h` or `--help`, and `holdfast --version` prints the version.",
    commands.map((command) => link(nameOf(command))).join(" ·\n"),
    "## Commands",
    ...commands.flatMap((command) => section(command, shared)),
    "## Shared flags",
    ...[...shared].flatMap(([title, options]) => [`### ${title}`, table(["Flag", "Meaning"], options.map(flagRow))]),
  ];
  await expect(`${blocks.join("\n\n")}\n`).toMatchFileSnapshot("../docs/cli-reference.md");
});

const read = (path) => readFileSync(new URL(`../${path}`, import.meta.url), "utf8");
const entryPoints = Object.keys(JSON.parse(read("package.json")).exports)
  .filter((path) => path !== "./package.json")
  .map((path) => path.replace(".", "holdfast-a2a"));
const [, ...parts] = read("docs/api.md").split(/^## /m);
const sections = new Map(parts.map((text) => [text.split("`")[1], text]));

/** The values that an entry point's section lists, with those of the section that it says it includes. */
function listedFor(entry) {
  const text = sections.get(entry) ?? "";
  const included = /everything in `(.+?)`/.exec(text)?.[1];
  return [...(text.match(/(?<=^\| \[`)\w+/gm) ?? []), ...(included ? listedFor(included) : [])];
}

test("the reference of the API has a section for each entry point, and no other", () => {
  expect([...sections.keys()].sort()).toEqual(entryPoints.toSorted());
});

test.each(entryPoints)("the reference of the API lists exactly what %s exports", async (entry) => {
  expect(listedFor(entry).sort()).toEqual(Object.keys(await import(entry)).sort());
});
