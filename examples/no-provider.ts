/** What the examples that use a model do when none is configured. */

const NOTICE = "No model is configured, so a stand-in answers. Set OPENAI_API_KEY for a real one.";

/** The name of the model to use. With no provider it says so, and gives `undefined`. */
export function configuredModel(): string | undefined {
  if (process.env.OPENAI_API_KEY) return process.env.OPENAI_MODEL || "gpt-5-mini";
  console.error(NOTICE);
  return undefined;
}

/** The stand-in's answer, word by word. */
export function standInWords(messages: number): string[] {
  return `${NOTICE} Messages that it would have read: ${messages}.`.split(/(?<= )/);
}
