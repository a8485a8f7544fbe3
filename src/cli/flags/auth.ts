import { type Command, Option } from "commander";
import { agentCommand, configSetting, examples, outputSetting, setting } from "./settings.ts";
import { collect, port } from "./values.ts";

const code = (): Promise<typeof import("../commands/auth.ts")> => import("../commands/auth.ts");

export function addAuth(program: Command): void {
  const auth = program
    .command("auth")
    .description("Sign in to agents with OAuth or OpenID Connect")
    .addHelpText("after", examples("auth login -a agent.example.com --client-id my-cli", "auth status"));
  agentCommand(auth, "login")
    .description("Sign in, and save the tokens for later calls to this agent")
    .addOption(setting("--client-id <id>", "your OAuth client").makeOptionMandatory())
    .addOption(setting("--client-secret <secret>", "its secret, to sign in as that client"))
    .addOption(setting("--issuer <url>", "your provider (default: the card's)"))
    .addOption(setting("--token-url <url>", "its token endpoint, if it has no metadata"))
    .option("--scope <scope>", "a scope to ask for; repeatable (default: the card's)", collect)
    .option("--resource <uri>", "whom the token is for (default: the agent's address)")
    .option("--no-resource", "for a provider that refuses that parameter")
    .addOption(new Option("--device", "sign in with a device code (the default without a secret)").conflicts("browser"))
    .option("--browser", "sign in with a browser on this machine")
    .option("--port <number>", "the port that the browser returns to; 0 picks a free one", port, 0)
    .addHelpText(
      "after",
      examples(
        "auth login -a agent.example.com --client-id my-cli",
        "auth login -a agent.example.com --config ci.env --issuer login.example.com",
      ),
    )
    .action(async (options) => (await code()).login(options));

  const local = (name: string): Command =>
    auth
      .command(name)
      .option("-a, --agent-card <ref>", "the agent")
      .addOption(outputSetting())
      .addOption(configSetting());
  local("status")
    .description("Show the saved logins, without their tokens")
    .addHelpText("after", examples("auth status", "auth status -a agent.example.com"))
    .action(async (options) => (await code()).status(options));
  local("logout")
    .description("Delete a saved login")
    .addOption(new Option("--all", "of every agent").conflicts("agentCard"))
    .addHelpText("after", examples("auth logout -a agent.example.com"))
    .action(async (options) => (await code()).logout(options));
}
