import { checkOptions } from "../protocol/options.ts";
import { OAUTH_OPTIONS } from "./auth/credentials.ts";
import { CONNECT_OPTIONS, type ConnectOptions, checkBrokerOptions, TRUST_HINTS } from "./connect-options.ts";
import { TRUST_OPTIONS } from "./discovery/trust.ts";

const OPTIONS = { ...CONNECT_OPTIONS, oauth: OAUTH_OPTIONS, trust: TRUST_OPTIONS };

/** Refuses now the unknown options that `connect` would refuse, for a program that connects only later. */
export function checkConnectOptions(options: ConnectOptions | undefined): void {
  checkOptions("connect", options, OPTIONS, TRUST_HINTS);
  checkBrokerOptions(options?.nats);
}
