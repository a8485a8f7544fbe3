/** `holdfast-a2a/ai-sdk/chat`: an A2A agent behind the AI SDK's `useChat`. Nothing that it imports needs Node. */
export { AgentChatTransport } from "./transport.ts";
export type { AgentMessageMetadata, AgentUIMessage, ChatHelpers } from "./types.ts";
