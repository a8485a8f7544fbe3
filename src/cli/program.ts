/** Every command. Each declares its flags in flags/, and loads its code from commands/ only when it runs. */

import { Command } from "commander";
import { addAuth } from "./flags/auth.ts";
import { addCardGet } from "./flags/card-get.ts";
import { addCardSign } from "./flags/card-sign.ts";
import { addCardTypes } from "./flags/card-types.ts";
import { addChat } from "./flags/chat.ts";
import { addCompletion } from "./flags/completion.ts";
import { addConfig } from "./flags/config.ts";
import { addConformance } from "./flags/conformance.ts";
import { addConsole } from "./flags/console.ts";
import { addDemoServer } from "./flags/demo-server.ts";
import { addDev } from "./flags/dev.ts";
import { addHub } from "./flags/hub.ts";
import { addInit } from "./flags/init.ts";
import { addKey } from "./flags/key.ts";
import { addMcp } from "./flags/mcp.ts";
import { addSearch } from "./flags/search.ts";
import { addSend } from "./flags/send.ts";
import { addServe } from "./flags/serve.ts";
import { examples, Setting } from "./flags/shared.ts";
import { addTask } from "./flags/task.ts";
import { addWebhook } from "./flags/webhook.ts";
import { manifest } from "./manifest.ts";
import { prepareTelemetry } from "./telemetry.ts";

export function createProgram(): Command {
  const program = new Command("holdfast")
    .description("Serve and call A2A agents")
    .version(manifest.version, "-v, --version")
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: () => {} })
    .hook("preAction", async (_, command) => {
      if (command.options.some((option) => option instanceof Setting))
        (await import("./settings.ts")).applySettings(command);
      await prepareTelemetry(command);
    })
    .addHelpText("after", examples("serve agent.ts", 'send -a localhost:4100 "hello"'));

  addInit(program);
  addDev(program);
  addServe(program);
  addHub(program);
  addDemoServer(program);
  addChat(program);
  addConsole(program);

  addSearch(program);
  addSend(program);
  addTask(program);
  addWebhook(program);
  addAuth(program);

  const card = program
    .command("card")
    .description("Work with Agent Cards")
    .addHelpText("after", examples("card get -a localhost:4100"));
  addCardGet(card);
  addCardTypes(card);
  addCardSign(card);
  addKey(program);

  addConformance(program);

  addMcp(program);

  addCompletion(program);
  addConfig(program);
  return program;
}
