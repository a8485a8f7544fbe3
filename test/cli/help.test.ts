import { expect, test } from "vitest";
import { createProgram } from "../../dist/cli/program.js";
import { runCli, start, startCli } from "../support/process.ts";

const under = (command, path) => [
  [path, command],
  ...command.commands.flatMap((each) => under(each, `${path} ${each.name()}`)),
];

test.each(under(createProgram(), "holdfast"))("%s --help has an example", (path, command) => {
  let help = "";
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  expect(help.split("Examples:")[1]).toContain(path);
});

test("help finds a command at any depth, and shows its defaults", async () => {
  const { code, stdout } = await runCli(["help", "task", "get"]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^Usage: holdfast task get .*default:\s+"2s"/s);
});

test.each(["agents --help", "completion bash", "config show"])(
  "%s ends quietly if its reader has left",
  async (words) => {
    const { child, ended } = startCli(words.split(" "));
    child.stdout.destroy();
    expect(await ended).toMatchObject({ code: 0, stderr: "" });
  },
);

test("bash completes commands, flags and their values", async () => {
  const { stdout: script } = await runCli(["completion", "bash"]);
  const press = `tab() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _holdfast holdfast "\${@: -1}" "\${@: -2:1}"; echo "\${COMPREPLY[*]}"; }
    tab holdfast ta; tab holdfast task push-config d; tab holdfast task get -a list --hi; tab holdfast send -o j`;
  expect((await start("bash", ["-c", script + press]).ended).stdout).toBe("task\ndelete\n--history\njson\n");
});
