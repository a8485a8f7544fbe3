const MAX_LENGTH = 120;

/** An agent's name for a file, without a path, a leading dot, or characters that hide its ending or upset a system. */
export function safeFileName(name: string | undefined): string {
  const last = name?.split(/[/\\]/).at(-1) ?? "";
  const plain = [...last.slice(-4 * MAX_LENGTH).replace(/\p{C}/gu, "")].slice(-MAX_LENGTH).join("");
  const safe = plain.replace(/[<>:"|?*\s]+/g, (found) => (found.trim() ? "_" : " ")).replace(/^[. -]+|[. ]+$/g, "");
  return /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i.test(safe) ? `_${safe}` : safe || "file";
}

export function sizeInWords(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}
