import { useEffect, useState } from "preact/hooks";
import { isTerminal, type StreamResponse, type Task } from "../../../client/index.ts";
import { TaskFold } from "../../../protocol/index.ts";
import { type CallTarget, callApi } from "../api.ts";
import { ObservedTimeline, type TimelineEntry } from "./observed-timeline.ts";

export interface LiveTask {
  readonly task?: Task;
  readonly seen?: readonly TimelineEntry[];
  readonly error?: unknown;
  /** Looks now, rather than after the pause. */
  reload(): void;
}

/** However fast events come, the page is drawn this often. */
const DRAW_EVERY = 80;
const PAUSE = 2000;

/** A task, kept current until it ends. A stream stops at a question, so a waiting task is followed again after a pause. */
export function useTask(target: CallTarget, taskId: string): LiveTask {
  const [state, setState] = useState<Omit<LiveTask, "reload">>({});
  const [timeline] = useState(() => new ObservedTimeline());
  const [round, setRound] = useState(0);
  useEffect(() => {
    const stop = new AbortController();
    let fold: TaskFold | undefined;
    let drawing: ReturnType<typeof setTimeout> | undefined;
    let pausing: ReturnType<typeof setTimeout> | undefined;

    function draw(): void {
      clearTimeout(drawing);
      drawing = undefined;
      if (fold) setState({ task: fold.snapshot(), seen: timeline.entries });
    }
    function onEvent(event: StreamResponse): void {
      if (event.task) fold = new TaskFold(event.task);
      else fold?.apply(event);
      timeline.see(event);
      drawing ??= setTimeout(draw, DRAW_EVERY);
    }
    async function follow(): Promise<void> {
      try {
        await callApi("follow", { ...target, taskId, background: true }, { signal: stop.signal, onEvent });
        draw();
        if (fold && isTerminal(fold.status.state)) return;
      } catch (error) {
        if (stop.signal.aborted) return;
        if (drawing) draw();
        setState((last) => ({ ...last, error }));
      }
      pausing = setTimeout(follow, PAUSE);
    }

    void follow();
    return () => {
      stop.abort();
      clearTimeout(drawing);
      clearTimeout(pausing);
    };
  }, [target, taskId, round]);
  return { ...state, reload: () => setRound((last) => last + 1) };
}
