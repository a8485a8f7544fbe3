/** The example's conversation, set up from the address. Tests reach the hook's result as `chat`. */
import { useChat } from "@ai-sdk/react";
import { lastAssistantMessageIsCompleteWithApprovalResponses as sendAutomaticallyWhen } from "ai";
import { AgentChatTransport } from "holdfast-a2a/ai-sdk/chat";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { Conversation } from "../../../examples/use-chat/conversation.tsx";

const { agent, id, token, unattached, messages } = JSON.parse(decodeURIComponent(location.hash.slice(1)));
const transport = new AgentChatTransport(agent, { token, retry: false });
const seen = { finished: [], toolCalls: [], statuses: [] };

function App() {
  const helpers = useChat({
    id,
    transport,
    messages,
    resume: true,
    sendAutomaticallyWhen,
    onFinish: ({ message, isAbort }) => isAbort || seen.finished.push(structuredClone(message)),
    onToolCall: ({ toolCall }) => void seen.toolCalls.push(toolCall),
  });
  const chat = unattached ? helpers : transport.attach(helpers);
  if (seen.statuses.at(-1) !== chat.status) seen.statuses.push(chat.status);
  Object.assign(window, { chat, seen, root });
  return <Conversation chat={chat} />;
}

const root = createRoot(document.getElementById("root"));
root.render(
  <StrictMode>
    <App />
  </StrictMode>,
);
