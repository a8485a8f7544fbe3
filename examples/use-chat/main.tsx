import { useChat } from "@ai-sdk/react";
import { lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";
import { AgentChatTransport, type AgentUIMessage } from "holdfast-a2a/ai-sdk/chat";
import type { JSX } from "react";
import { createRoot } from "react-dom/client";
import { Conversation } from "./conversation.tsx";

const transport = new AgentChatTransport(import.meta.env.VITE_AGENT_URL ?? "http://localhost:4100");

// The address names the chat, so a reload comes back to it.
if (!location.hash) history.replaceState(null, "", `#${crypto.randomUUID()}`);
const id = location.hash.slice(1);

function App(): JSX.Element {
  const sendAutomaticallyWhen = lastAssistantMessageIsCompleteWithApprovalResponses;
  const chat = transport.attach(useChat<AgentUIMessage>({ id, transport, resume: true, sendAutomaticallyWhen }));
  return <Conversation chat={chat} />;
}

createRoot(document.getElementById("root") as HTMLElement).render(<App />);
