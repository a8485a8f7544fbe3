import type { VNode } from "preact";

const RING = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";

/** Strokes on a grid of 24. */
const PATHS = {
  agent: "M5 5h14a2 2 0 0 1 2 2v10a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2M7 9h3v3H7zM14 9h3M14 12h3M7 15.5h10",
  search: "M4 11a7 7 0 1 0 14 0a7 7 0 1 0-14 0M16 16l5 5",
  chat: "M6 4h12a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2H9l-5 4V6a2 2 0 0 1 2-2",
  list: "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1",
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  wire: "M4 8h16l-4-4M20 16H4l4 4",
  check: "M5 12.5l4.5 4.5L19 7",
  close: "M6 6l12 12M18 6L6 18",
  alert: "M12 4l9.5 16h-19zM12 10v4M12 17v.1",
  info: `${RING}M12 11v5M12 8v.1`,
  clock: `${RING}M12 7v5l3 2`,
  ban: `${RING}M6 6l12 12`,
  theme: `${RING}M12 3v18M12 8h7M12 12h9M12 16h7`,
  sun: "M8 12a4 4 0 1 0 8 0a4 4 0 1 0-8 0M12 3v1M12 20v1M3 12h1M20 12h1M5.5 5.5l1 1M17.5 17.5l1 1M5.5 18.5l1-1M17.5 6.5l1-1",
  moon: "M20 14.5A8.5 8.5 0 1 1 9.5 4A7 7 0 0 0 20 14.5",
  dot: "M10 12a2 2 0 1 0 4 0a2 2 0 1 0-4 0",
  pause: "M9 6v12M15 6v12",
  play: "M7 5l12 7-12 7z",
  stop: "M6 6h12v12H6z",
  send: "M12 19V5M6 11l6-6 6 6",
  plus: "M12 5v14M5 12h14",
  left: "M15 6l-6 6 6 6",
  right: "M9 6l6 6-6 6",
  down: "M6 9l6 6 6-6",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  download: "M12 4v11M7 10l5 5 5-5M5 20h14",
  file: "M6 3h8l5 5v13H6zM13 3v6h6",
  attach: "M19 11l-7.5 7.5a4.6 4.6 0 0 1-6.5-6.5l8-8a3 3 0 0 1 4.3 4.3L9.5 16a1.4 1.4 0 0 1-2-2L14 7.5",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  shield: "M12 3l8 3v6c0 4-3 7.5-8 9c-5-1.5-8-5-8-9V6zM9 12l2 2 4-4",
  retry: "M20 12a8 8 0 1 1-2.5-5.8L20 9M20 4v5h-5",
  person: "M8 8a4 4 0 1 0 8 0a4 4 0 1 0-8 0M5 20a7 5 0 0 1 14 0",
  branch: "M6 4v8a3 3 0 0 0 3 3h10M15 11l4 4-4 4",
};

export type IconName = keyof typeof PATHS;

/** A decoration, hidden from screen readers. */
export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
