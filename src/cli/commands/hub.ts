import { dirname } from "node:path";
import { checkHubOptions, type HubOptions, serveHub } from "../../hub/index.ts";
import { isObject } from "../../protocol/index.ts";
import { defaultStore } from "../../toolkit/index.ts";
import { connectOptions } from "../calling/connection.ts";
import { CliError, orUsageError } from "../errors.ts";
import { FieldPrinter } from "../output/field-printer.ts";
import { shellWord } from "../output/terminal.ts";
import { defaultExportOf, locate } from "../serving/agent-files.ts";
import { HUB_TOKEN, publishersOf, savedToken } from "../serving/hub-tokens.ts";
import { type ListenFlags, optionsOf } from "../serving/listen-flags.ts";
import { redirectNativeImports } from "../serving/redirect-imports.ts";
import { run } from "../serving/run.ts";

interface HubFlags extends ListenFlags, Pick<HubOptions, "timeout" | "sendTimeout" | "abandonAfter" | "name"> {
  webhookHost?: string[];
  agent?: string[];
  catalog?: string[];
  oasf?: string[];
  trustKey?: string[];
  refresh?: string;
}

/** A flag replaces the module's option, but agents, catalogs, allowed hosts and limits add up. */
export async function runHub(
  file: string | undefined,
  { agent = [], catalog = [], oasf = [], webhookHost = [], trustKey, ...flags }: HubFlags,
): Promise<void> {
  const path = file === undefined ? undefined : locate(file);
  const config = path === undefined ? {} : await loadConfig(path);
  const { allowHosts = [], limits, metricsPort, metricsHost, ...chosen } = await optionsOf(flags);
  const { trust } = await connectOptions({ trustKey });
  const options: HubOptions = {
    ...config,
    ...Object.fromEntries(Object.entries(chosen).filter(([, value]) => value !== undefined)),
    agents: [...(config.agents ?? []), ...agent],
    catalogs: [...(config.catalogs ?? []), ...catalog],
    oasf: [...(config.oasf ?? []), ...oasf],
    allowHosts: [...(config.allowHosts ?? []), ...allowHosts],
    webhookHosts: [...(config.webhookHosts ?? []), ...webhookHost],
    limits: { ...config.limits, ...limits },
    trust: trust ? { ...config.trust, ...trust, requireSignature: true } : config.trust,
  };
  options.publishers ??= publishersOf(process.env[HUB_TOKEN]);
  let tokenFile: string | undefined;
  if (options.store === undefined) {
    options.store = defaultStore(path ? dirname(path) : process.cwd(), "hub.db");
    if (!options.publishers) {
      tokenFile = options.store.replace(/^sqlite:(.*)\.db$/s, "$1.token");
      options.publishers = publishersOf(savedToken(tokenFile));
    }
  }

  await run(
    "holdfast-hub",
    { logger: options.logger, metricsPort, metricsHost },
    (logger) => serveHub({ ...options, logger }),
    {
      started({ url, store }) {
        const out = new FieldPrinter();
        const token = tokenFile ? `${HUB_TOKEN}=$(cat ${shellWord(tokenFile)}) ` : "";
        const register = `${token}holdfast serve agent.ts --register ${shellWord(options.url ?? url)}`;
        out.field("Store", store);
        out.field("Register", options.publishers ? register : `closed. To open it, set ${HUB_TOKEN}.`);
        out.field("Try", `holdfast search --hub ${shellWord(options.url ?? url)} WORDS`);
        out.field("Listening", url);
      },
    },
  );
}

async function loadConfig(path: string): Promise<HubOptions> {
  redirectNativeImports();
  const exported = await defaultExportOf<HubOptions>(path);
  if (!isObject(exported) || "run" in exported) {
    const hint = "End it with: export default { agents, auth, allow }";
    throw new CliError("USAGE", `${path} has no default export of a hub's options`, { hint });
  }
  // Before flags are merged in, which would spread a string where a list belongs.
  orUsageError(path, () => checkHubOptions(exported));
  return exported;
}
