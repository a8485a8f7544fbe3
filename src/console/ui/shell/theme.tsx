import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { Button } from "../design/index.ts";

const KEY = "holdfast-theme";
const THEMES = {
  system: { icon: "theme", next: "light" },
  light: { icon: "sun", next: "dark" },
  dark: { icon: "moon", next: "system" },
} as const;

function savedTheme(): keyof typeof THEMES {
  const saved = localStorage.getItem(KEY);
  return saved === "light" || saved === "dark" ? saved : "system";
}

export function ThemeSwitch(): VNode {
  const [theme, setTheme] = useState(savedTheme);
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem(KEY, theme);
  }, [theme]);
  const { icon, next } = THEMES[theme];
  return <Button variant="ghost" icon={icon} aria-label={`Theme: ${theme}`} onClick={() => setTheme(next)} />;
}
