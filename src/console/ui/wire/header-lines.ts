export function linesOf(headers: Readonly<Record<string, string>>): string {
  return Object.entries(headers)
    .map(([name, value]) => `${name}: ${value}`)
    .join("\n");
}

/** @throws SyntaxError that names a wrong line by its number, since its text may be a secret. */
export function headersIn(lines: string): Record<string, string> {
  const entries = lines.split(/\r?\n/).flatMap((line, index) => {
    if (!line.trim()) return [];
    const [, name, value = ""] = /^([\w!#$%&'*+.^`|~-]+)\s*:(.*)$/.exec(line.trim()) ?? [];
    if (!name) throw new SyntaxError(`Line ${index + 1} is not of the form "Name: value".`);
    return [[name, value.trim()]];
  });
  return Object.fromEntries(entries);
}
