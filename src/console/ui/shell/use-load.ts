import { useCallback, useEffect, useMemo, useState } from "preact/hooks";

export interface LoadState<T> {
  /** The latest that loaded. It outlives a failed refresh. */
  readonly value?: T;
  readonly error?: unknown;
  reload(): void;
}

/**
 * Loads when `inputs` change. With `every`, it loads again that many milliseconds after each end, while the tab is in
 * sight.
 */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, inputs: unknown[], every?: number): LoadState<T> {
  const subject = useMemo(() => ({}), inputs);
  const [state, setState] = useState<{ subject?: object; value?: T; error?: unknown }>({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    const stop = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const later = (): void => {
      if (every) timer = setTimeout(() => (document.hidden ? later() : run()), every);
    };
    async function run(): Promise<void> {
      const outcome = await load(stop.signal).then(
        (value) => ({ value, error: undefined }),
        (error: unknown) => ({ error }),
      );
      if (stop.signal.aborted) return;
      setState((last) => ({ ...(last.subject === subject && last), ...outcome, subject }));
      later();
    }
    void run();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [subject, round, every]);
  const reload = useCallback(() => setRound((last) => last + 1), []);
  return state.subject === subject ? { value: state.value, error: state.error, reload } : { reload };
}
