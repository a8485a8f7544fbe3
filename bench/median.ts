export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

/** The least value that `percent` of them do not exceed. */
export function percentile(values: readonly number[], percent: number): number {
  return Float64Array.from(values).sort()[Math.ceil((values.length * percent) / 100) - 1] ?? Number.NaN;
}
