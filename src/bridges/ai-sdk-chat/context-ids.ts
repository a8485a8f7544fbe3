/** Which A2A context a chat is. Without authentication, whoever knows a context's id can read it. */

declare const localStorage: { getItem(key: string): string | null; setItem(key: string, value: string): void };

/** Versions 4 and 7. The others are made from a name or a time, which a stranger may know. */
const RANDOM_UUID = /^[\da-f]{8}-[\da-f]{4}-[47][\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/i;

const keyOf = (agent: string, chatId: string): string => `holdfast-chat ${JSON.stringify([agent, chatId])}`;

/** A chat id that could be guessed is never sent. Its chat has no context until the agent has picked one. */
export function contextOf(agent: string, chatId: string): string | undefined {
  const own = RANDOM_UUID.test(chatId) ? chatId : undefined;
  try {
    return localStorage.getItem(keyOf(agent, chatId)) ?? own;
  } catch {
    return own;
  }
}

export function rememberContext(agent: string, chatId: string, contextId: string): void {
  try {
    localStorage.setItem(keyOf(agent, chatId), contextId);
  } catch {
    // Where storage is blocked or full, the chat lasts as long as the page.
  }
}
