/** Completion scripts, made from the commands' own declarations. They run no Node when Tab is pressed. */
import type { Command } from "commander";
import { print } from "../output/terminal.ts";

interface CommandNode {
  /** The commands typed so far, each after a slash. */
  readonly path: string;
  readonly commands: string[];
  readonly flags: string[];
}

function nodesOf(command: Command, path = ""): CommandNode[] {
  const flags = command
    .createHelp()
    .visibleOptions(command)
    .flatMap(({ long }) => long ?? []);
  const words = command.registeredArguments[0]?.argChoices ?? [];
  const commands = [...command.commands.map((each) => each.name()), ...words];
  return [{ path, commands, flags }, ...command.commands.flatMap((each) => nodesOf(each, `${path}/${each.name()}`))];
}

/** The first node is the program itself. */
const subcommandPaths = (nodes: CommandNode[]): string[] => nodes.slice(1).map(({ path }) => path);

const VALUES = [
  ["-o --output", "text json"],
  ["--binding", "jsonrpc http+json grpc"],
  ["--transport", "jsonrpc http+json grpc nats"],
  ["--a2a-version", "1.0 0.3"],
] as const;

/** Sets `offered`, in the language that bash and zsh share. If it stays empty, the shell offers files. */
function offers(
  nodes: CommandNode[],
  { typed, current, previous }: Record<"typed" | "current" | "previous", string>,
): string {
  return `  local at="" word commands flags offered
  for word in ${typed}; do
    case "$at/$word" in ${subcommandPaths(nodes).join("|")}) at="$at/$word" ;; esac
  done
  case "$at" in
${nodes.map(({ path, commands, flags }) => `    "${path}") commands="${commands.join(" ")}"; flags="${flags.join(" ")}" ;;`).join("\n")}
  esac
  case ${current} in -*) offered="$flags" ;; *) offered="$commands" ;; esac
  case ${previous} in
${VALUES.map(([flags, values]) => `    ${flags.replace(" ", "|")}) offered="${values}" ;;`).join("\n")}
  esac`;
}

const SCRIPTS = {
  bash: (nodes: CommandNode[]): string => `_holdfast() {
${offers(nodes, { typed: `"\${COMP_WORDS[@]:1:COMP_CWORD-1}"`, current: '"$2"', previous: '"$3"' })}
  COMPREPLY=($(compgen -W "$offered" -- "$2"))
}
complete -o default -F _holdfast holdfast
`,
  zsh: (nodes: CommandNode[]): string => `#compdef holdfast
_holdfast() {
${offers(nodes, { typed: `"\${(@)words[2,CURRENT-1]}"`, current: '"$words[CURRENT]"', previous: '"$words[CURRENT-1]"' })}
  if [[ -n $offered ]]; then compadd -- \${=offered}; else _files; fi
}
if [[ $funcstack[1] == _holdfast ]]; then _holdfast "$@"; else compdef _holdfast holdfast; fi
`,
  fish: (nodes: CommandNode[]): string => `function __holdfast_at
  set -l at ""
  for word in (commandline -opc)[2..-1]
    if contains -- "$at/$word" ${subcommandPaths(nodes).join(" ")}
      set at "$at/$word"
    end
  end
  test "$at" = "$argv[1]"
end
${nodes.flatMap(fishLines).join("\n")}
`,
};

function fishLines({ path, commands, flags }: CommandNode): string[] {
  const start = `complete -c holdfast -n '__holdfast_at "${path}"'`;
  const lines = flags.map((flag) => {
    const [, values] = VALUES.find(([names]) => names.split(" ").includes(flag)) ?? [];
    return `${start} -l ${flag.slice(2)}${values ? ` -xa '${values}'` : ""}`;
  });
  return commands.length > 0 ? [`${start} -fa '${commands.join(" ")}'`, ...lines] : lines;
}

export function completion(shell: keyof typeof SCRIPTS, program: Command): void {
  print(SCRIPTS[shell](nodesOf(program)));
}
