/** Keeps credentials out of diagnostics, even when an agent repeats one in an error. */

const secrets = new Set<string>();
let pattern: RegExp | undefined;

/** A short secret is also a part of ordinary words, and a very short one is an ordinary word, so context decides. */
function patternOf(secret: string): string {
  const literal = secret.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  if (secret.length >= 8) return literal;
  if (secret.length >= 5) return `(?<!\\w)${literal}(?!\\w)`;
  return `(?<=["'=]|\\b(?:[Bb]earer|[Tt]oken|[Kk]ey|[Pp]assword|[Ss]ecret):? )${literal}(?![\\w-]|\\.\\w|":)`;
}

export function hide(secret: string | undefined): void {
  const text = secret?.trim();
  if (!text) return;
  const inQuery = new URLSearchParams({ "": text }).toString().slice(1);
  for (const spelling of [text, JSON.stringify(text).slice(1, -1), inQuery]) secrets.add(spelling);
  pattern = undefined;
}

export function redacted(text: string): string {
  if (secrets.size === 0) return text;
  // The longest first, since one secret may begin another.
  pattern ??= new RegExp(
    [...secrets]
      .sort((a, b) => b.length - a.length)
      .map(patternOf)
      .join("|"),
    "g",
  );
  return text.replace(pattern, "[hidden]");
}
