/** Every command. Each declares its flags in flags/, and loads its code from commands/ only when it runs. */
import { Command } from "commander";
import { addCardGet } from "./flags/card-get.ts";
import { addCardTypes } from "./flags/card-types.ts";
import { addConformance } from "./flags/conformance.ts";
import { addMcp } from "./flags/mcp.ts";
import { addSend } from "./flags/send.ts";
import { addServe } from "./flags/serve.ts";
import { examples } from "./flags/shared.ts";
import { manifest } from "./manifest.ts";

export function createProgram(): Command {
  const program = new Command("holdfast")
    .description("Serve and call A2A agents")
    .version(manifest.version, "-v, --version")
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: () => {} })
    .addHelpText("after", examples("serve agent.ts", 'send -a localhost:4100 "hello"'));

  addServe(program);

  addSend(program);

  const card = program
    .command("card")
    .description("Work with Agent Cards")
    .addHelpText("after", examples("card get -a localhost:4100"));
  addCardGet(card);
  addCardTypes(card);

  addConformance(program);

  addMcp(program);

  return program;
}
