/** The only way to the standard streams. Control characters are escaped, so no text can act on a terminal. */

let hideSecrets = (text: string): string => text;

/** Control characters but for the tab and the line feed, and those that reorder or break a line. */
const CONTROL_CHARACTERS = /[^\P{Cc}\t\n]|[\u2028-\u202e\u2066-\u2069]/gu;

/** Spells each control character as JSON would, so JSON text stays valid and keeps its meaning. */
export function escapeControls(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(CONTROL_CHARACTERS, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function oneLine(text: string): string {
  return text.replace(/\r?\n/g, "\\n");
}

export function print(text: string): void {
  process.stdout.write(escapeControls(text));
}

/** secrets.ts calls this as it loads, so that a command without credentials need not load the library. */
export function hideSecretsWith(hide: (text: string) => string): void {
  hideSecrets = hide;
}

/** `text` without the credentials of this command. */
export function redacted(text: string): string {
  return hideSecrets(text);
}

/** Writes a line to standard error, without the secrets. */
export function note(text: string): void {
  process.stderr.write(`${escapeControls(redacted(text))}\n`);
}

function leave(error: NodeJS.ErrnoException): never {
  if (error.code === "EPIPE") process.exit();
  note(`Error: Cannot write the output: ${error.message}`);
  process.exit(1);
}

/** Ends the command when its reader leaves, as `head` does. */
export function exitOnClosedOutput(): void {
  process.stdout.on("error", leave);
  process.stderr.on("error", () => {});
}

/** Keeps a command that has tasks to finish running when its output is closed. */
export function ignoreClosedOutput(onGone: (cause: Error) => void = () => {}): void {
  process.stdout.off("error", leave).on("error", onGone);
  process.stderr.on("error", () => {});
}

export async function flushed(): Promise<void> {
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
}

/** One word of a command that the user may paste into a shell. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
