/** One plain name that every system takes: no folder, hidden file, option, device or invisible character. */
export function safeFileName(wanted = ""): string {
  const last = wanted.split(/[/\\]/).at(-1) ?? "";
  // 60 characters of up to four bytes leave room for a number, within a file system's 255.
  const kept = [
    ...last
      .slice(-1000)
      .replace(/\p{Cf}/gu, "")
      .replace(/[^\p{L}\p{M}\p{N}._ +,=@-]/gu, "_"),
  ]
    .slice(-60)
    .join("");
  const name = kept.replace(/^[. -]+|[. ]+$/g, "") || "file";
  return /^(con|prn|aux|nul|com\p{N}|lpt\p{N}) *(\.|$)/iu.test(name) ? `_${name}` : name;
}

/** The name as it is, folders included, unless as a path it could lead out of the folder that it is saved in. */
export function containedFileName(wanted: string | undefined): string | undefined {
  const escapes = /^[/\\]|^[a-z]:|(^|[/\\])\.\.[. ]*([/\\]|$)|\p{Cc}/iu;
  return wanted !== undefined && escapes.test(wanted) ? safeFileName(wanted) : wanted;
}
