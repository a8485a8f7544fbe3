/**
 * What the agent does, on every server. A message's first word is a command:
 * - `echo …` completes with one artifact, which has the message's parts.
 * - `stream N` gives one artifact in N chunks, one for each tick of the event loop.
 * - `ask …` puts the message's text back as a question.
 * - `clock N` streams N readings of the machine's monotonic clock, spaced in time. Holdfast only.
 * - `steps N` counts to N in durable steps. Holdfast only.
 */
export function commandOf(text: string): { verb: string; count: number } {
  const space = text.indexOf(" ");
  return { verb: text.slice(0, space), count: Number(text.slice(space + 1)) };
}

export function chunkText(index: number): string {
  return `token ${index} `;
}

/** Milliseconds on a clock that all processes of a machine share. */
export function machineTime(): number {
  return Number(process.hrtime.bigint() / 1000n) / 1000;
}

/** The card of a server that is not Holdfast, from the address of each binding. */
export function cardAt(addresses: Record<string, string>): object {
  const about = { name: "bench", description: "Does what the benchmark asks" };
  return {
    ...about,
    version: "1.0.0",
    supportedInterfaces: Object.entries(addresses).map(([protocolBinding, url]) => ({
      url,
      protocolBinding,
      protocolVersion: "1.0",
    })),
    capabilities: { streaming: true, pushNotifications: true },
    defaultInputModes: ["*/*"],
    defaultOutputModes: ["*/*"],
    skills: [{ ...about, id: "bench", tags: ["bench"] }],
  };
}
