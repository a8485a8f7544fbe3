import { connect } from "../../client/platforms/node.ts";
import { OutboundGuard } from "../../security/outbound.ts";
import { openStore } from "../../store/open.ts";
import { keepStoreOutOfGit } from "../node/gitignore.ts";
import { jsonLogger } from "../node/logger.ts";
import type { Runtime } from "./runtime.ts";

export const runtime: Runtime = {
  async openStore(url, options) {
    const store = await openStore(url, options);
    await keepStoreOutOfGit(store);
    return store;
  },
  connect,
  outbound: (options) => new OutboundGuard(options),
  logger: () => jsonLogger(process.stderr),
};
