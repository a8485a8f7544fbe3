/** The credentials of this command, which its diagnostics leave out. */
import { Secrets } from "../toolkit/index.ts";
import { hideSecretsWith } from "./output/terminal.ts";

const secrets = new Secrets();
hideSecretsWith((text) => secrets.hide(text));

export const hide = (secret: string | undefined): void => secrets.add(secret);
