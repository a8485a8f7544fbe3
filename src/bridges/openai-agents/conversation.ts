/** The conversation as the SDK's input items. */
import { type AgentInputItem, assistant, type protocol } from "@openai/agents";
import type { EarlierTurn, Message } from "../../index.ts";
import { isObject, toBase64 } from "../../protocol/index.ts";
import type { AgentLoop, Input, ModelEntry } from "../agent-loop/index.ts";
import { BLOCKS_ANSWER, type ModelRecord, type ToolRecord } from "./records.ts";

type Loop = AgentLoop<ModelRecord, ToolRecord>;

/** The runner copies its input for each call, and a replay must fetch no link. So it holds ids in the place of files. */
export class Conversation {
  readonly #loop: Loop;
  /** Each message has one part. */
  readonly #files = new Map<string, Message>();

  constructor(loop: Loop) {
    this.#loop = loop;
  }

  /** The earlier turns, and then this turn's message. */
  async read({ checksInput }: { checksInput: boolean }): Promise<AgentInputItem[]> {
    const items: AgentInputItem[] = [];
    const callIds = new Set<string>();
    const asked = new Set<string>();
    function edit(turn: EarlierTurn): EarlierTurn | undefined {
      for (const call of approvalsIn(turn)) asked.add(call);
      return withoutBlockedAnswer(checksInput ? withoutUnchecked(turn) : turn);
    }
    for (const entry of await this.#loop.conversation(edit)) {
      if (entry.role === "user") items.push(await this.itemOf(entry.message));
      else items.push(...(entry.role === "model" ? itemsOf(entry, callIds, asked) : [assistant(entry.text)]));
    }
    return items;
  }

  async itemOf(message: Message): Promise<AgentInputItem> {
    const content: protocol.UserContent[] = [];
    for (const part of message.parts.length > 1 ? message.parts.filter(({ text }) => text !== "") : message.parts) {
      const alone = { ...message, parts: [part] };
      if (part.raw === undefined && part.url === undefined) content.push(...(await this.#contentOf(alone)));
      else {
        const id = `holdfast-file-${this.#files.size}`;
        this.#files.set(id, alone);
        content.push({ type: "input_file", file: { id }, filename: part.filename });
      }
    }
    return { type: "message", role: "user", content: content.length > 0 ? content : await this.#contentOf(message) };
  }

  /** Puts each file in the place of its id. It fetches links, so it belongs in a step. */
  async withFiles(input: string | AgentInputItem[]): Promise<AgentInputItem[]> {
    if (typeof input === "string") return [{ type: "message", role: "user", content: input }];
    const items: AgentInputItem[] = [];
    for (const item of input) {
      if (!("role" in item) || item.role !== "user" || typeof item.content === "string") items.push(item);
      else items.push({ ...item, content: (await Promise.all(item.content.map((part) => this.#read(part)))).flat() });
    }
    return items;
  }

  async #read(part: protocol.UserContent): Promise<protocol.UserContent[]> {
    const file =
      part.type === "input_file" && isObject(part.file) && "id" in part.file && this.#files.get(part.file.id);
    return file ? this.#contentOf(file) : [part];
  }

  async #contentOf(message: Message): Promise<protocol.UserContent[]> {
    return (await this.#loop.content(message)).map(userContent);
  }
}

function userContent(input: Input): protocol.UserContent {
  if ("text" in input) return { type: "input_text", text: input.text };
  const { bytes, mediaType, filename = "file" } = input;
  const url = `data:${mediaType};base64,${toBase64(bytes)}`;
  return mediaType.startsWith("image/")
    ? { type: "input_image", image: url }
    : { type: "input_file", file: url, filename };
}

/** Some providers use an id again. The SDK would then drop the earlier call and its result. */
export function unusedCallId(callId: string, used: Set<string>): string {
  let id = callId;
  for (let count = used.size; used.has(id); count++) id = `${callId}_${count}`;
  used.add(id);
  return id;
}

/** Only the words and the calls are kept. Reasoning and the ids of items belong to one model, and a provider forgets them. */
function itemsOf(
  entry: ModelEntry<ModelRecord, ToolRecord>,
  callIds: Set<string>,
  asked: ReadonlySet<string>,
): AgentInputItem[] {
  const said: AgentInputItem[] = [];
  const results: AgentInputItem[] = [];
  for (const item of entry.response.output) {
    if ("role" in item && item.role === "assistant") {
      const text = item.content
        .map((part) => ("text" in part ? part.text : "refusal" in part ? part.refusal : ""))
        .join("");
      if (text) said.push(assistant(text));
    }
    if (item.type === "hosted_tool_call" && item.providerData?.type === "mcp_call")
      said.push(assistant(`[The tool ${item.providerData.name} of an MCP server was called.]`));
    if (item.type !== "function_call") continue;
    const { name, namespace } = item;
    const callId = unusedCallId(item.callId, callIds);
    const outcome = entry.outcomeOf(item.callId, asked.has(`${item.callId} ${name}`));
    const output = outcome.status === "done" ? outcome.result.output : outcome.text;
    said.push({ type: "function_call", callId, name, namespace, arguments: item.arguments });
    results.push({ type: "function_call_result", callId, name, namespace, status: "completed", output });
  }
  return [...said, ...results];
}

type TurnEvent = EarlierTurn["events"][number];

/** The id and the name of each call whose approval was asked for. */
function approvalsIn({ events }: EarlierTurn): string[] {
  const parts = events.flatMap((event) => ("question" in event ? event.question.parts : []));
  const calls = parts.map(({ metadata }): unknown => metadata?.toolCall).filter(isObject);
  return calls.filter(({ state }) => state === "approval").map(({ id, name }) => `${id} ${name}`);
}

const isModelCall = (event: TurnEvent): boolean => "step" in event && event.step === "model";

/** The model is called only once the input guardrails have passed a message. So no later turn gets what came after its last call. */
function withoutUnchecked(turn: EarlierTurn): EarlierTurn | undefined {
  const last = turn.events.findLastIndex(isModelCall);
  if (last < 0) return undefined;
  const events = turn.events.flatMap((event, index): TurnEvent[] => {
    if (index <= last) return [event];
    if ("message" in event) return [];
    if (!("value" in event) || event.step !== "approval" || !isObject(event.value)) return [event];
    const { message: _freeText, ...verdict } = event.value;
    return [{ ...event, value: verdict }];
  });
  return { ...turn, events };
}

/** An answer that was a tool's result stays, since the model must know that the tool has run. */
function withoutBlockedAnswer(turn: EarlierTurn | undefined): EarlierTurn | undefined {
  if (!turn) return undefined;
  const last = turn.events.findLastIndex(isModelCall);
  const later = turn.events
    .slice(last + 1)
    .map((event): unknown => "value" in event && event.value)
    .filter(isObject);
  const isBlocked = later.some(({ value }) => isObject(value) && BLOCKS_ANSWER in value);
  return isBlocked && !later.some((record) => "toolCallId" in record)
    ? { ...turn, events: turn.events.toSpliced(last, 1) }
    : turn;
}
