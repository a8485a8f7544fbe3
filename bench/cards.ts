/** Made-up cards and queries, the same on every run. As in real text, a few words are everywhere and most are rare. */
export const CARDS = 10_000;
const VOCABULARY = 5000;

/** Word n is drawn about 1/n as often as the first. */
export function wordsFrom(seed: number): (count: number) => string {
  let state = seed;
  function word(): string {
    state = (state * 48_271) % 2_147_483_647;
    const rank = Math.floor(VOCABULARY ** (state / 2_147_483_647));
    return `${[...String(rank)].map((digit) => "bdfgkmnprt"[Number(digit)]).join("a")}ok`;
  }
  return (count) => Array.from({ length: count }, word).join(" ");
}

export function cards(): object[] {
  const words = wordsFrom(12_345);
  return Array.from({ length: CARDS }, (_, index) => ({
    name: `${words(2)} ${index}`,
    description: words(12),
    version: "1.0.0",
    supportedInterfaces: [
      { url: `https://agents.invalid/${index}`, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
    ],
    capabilities: {},
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills: ["one", "two"].map((id) => ({
      id,
      name: words(2),
      description: words(8),
      tags: [words(1), words(1)],
      examples: [words(6)],
    })),
  }));
}
