import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { questionOf } from "../../../client/index.ts";
import type { CallTarget } from "../api.ts";
import { AnswerForm } from "../forms/answer-form.tsx";
import type { Chat } from "./chat.ts";
import type { ConsoleTurn } from "./turn.ts";
import { TurnView } from "./turn-view.tsx";

interface Props {
  chat: Chat;
  agent: string;
  target: CallTarget;
}

/** Drawn again only when it has changed, so a long conversation does not slow a stream. */
function MemoizedTurn({ chat, agent, target, turn }: Props & { turn: ConsoleTurn }): VNode {
  const canRetry = turn === chat.turns.at(-1) && !turn.listening;
  const retry = canRetry ? () => chat.retry(target, turn) : undefined;
  return useMemo(() => <TurnView turn={turn} agent={agent} retry={retry} />, [turn.revision, canRetry, target]);
}

/** The turns, then the form for an open question, then `children`. It keeps to its end until a person scrolls away. */
export function Transcript({ children, ...props }: Props & { children: VNode | null }): VNode {
  const { chat, target } = props;
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    // The column is reversed, so 0 is its end. A tall form is read from its start.
    scroller.current?.scrollTo({ top: 0 });
    scroller.current?.querySelector(".skill-heading")?.scrollIntoView({ block: "nearest" });
  }, [chat.turns.length, children?.key]);
  const task = chat.asked?.task;
  return (
    <div class="transcript" ref={scroller}>
      <div class="transcript-column stack">
        <div class="stack" role="log" aria-label="Conversation">
          {chat.turns.map((turn) => (
            <MemoizedTurn key={turn} turn={turn} {...props} />
          ))}
        </div>
        {task && questionOf(task)?.schema !== undefined && (
          // Hidden and not removed while an answer is on its way: if that is refused, what was typed is still there.
          <div class="card card-body question" hidden={chat.isBusy}>
            <AnswerForm task={task} onAnswer={async (message) => void chat.send(target, message)} />
          </div>
        )}
        {children}
      </div>
    </div>
  );
}
