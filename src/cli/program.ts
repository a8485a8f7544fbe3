/** Every command. Each declares its flags in flags/, and loads its code from commands/ only when it runs. */
import { Command } from "commander";
import { addAuth } from "./flags/auth.ts";
import { addCard, addKey } from "./flags/card.ts";
import { addAgents, addSearch } from "./flags/registry.ts";
import { addChat, addSend } from "./flags/send.ts";
import { addDemoServer, addDev, addHub, addServe } from "./flags/serve.ts";
import { examples, Setting } from "./flags/settings.ts";
import { addCompletion, addConfig, addInit } from "./flags/setup.ts";
import { addTask, addWebhook } from "./flags/task.ts";
import { addConformance, addConsole, addMcp } from "./flags/tools.ts";
import { manifest } from "./manifest.ts";
import { prepareTelemetry } from "./telemetry/start.ts";

export function createProgram(): Command {
  const program = new Command("holdfast")
    .description("Serve and call A2A agents")
    .version(manifest.version, "-v, --version")
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: () => {} })
    .hook("preAction", async (_, command) => {
      if (command.options.some((option) => option instanceof Setting))
        (await import("./settings/resolve.ts")).applySettings(command);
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
  addAgents(program);
  addSend(program);
  addTask(program);
  addWebhook(program);
  addAuth(program);

  addCard(program);
  addKey(program);

  addConformance(program);

  addMcp(program);

  addCompletion(program);
  addConfig(program);
  return program;
}
