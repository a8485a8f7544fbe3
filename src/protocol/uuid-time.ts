/** A UUIDv7 begins with the millisecond in which it was made (RFC 9562 §5.7). */

/** The first two groups of the ids that are made at this instant. */
export function idPrefixAt(instant: number): string {
  const hex = instant.toString(16).padStart(12, "0");
  return `${hex.slice(0, 8)}-${hex.slice(8)}`;
}

export function instantOfId(id: string): number {
  return Number.parseInt(id.slice(0, 8) + id.slice(9, 13), 16);
}
