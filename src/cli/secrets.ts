/** The credentials of this command, which its diagnostics leave out. */
import { Secrets } from "../client/auth/secrets.ts";

const secrets = new Secrets();

export const hide = (secret: string | undefined): void => secrets.add(secret);
export const redacted = (text: string): string => secrets.hide(text);
