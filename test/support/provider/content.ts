/** A message's content as one line, with `[image]` and `[file NAME]` for its files. */
export function lineOf(content) {
  if (!Array.isArray(content)) return content ?? "";
  const named = (part) => (/image/.test(part.type) ? "[image]" : `[file ${(part.file ?? part).filename}]`);
  return content.map((part) => part.text ?? named(part)).join(" ");
}

export const kindOf = (role) => (role === "developer" ? "system" : role);
