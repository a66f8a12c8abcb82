// Light or dark: the system's, until the user chooses. The colours are in styles/base.css.
import { useEffect, useState } from "preact/hooks";

export type Theme = "light" | "dark";

const system = matchMedia("(prefers-color-scheme: dark)");
const listeners = new Set<(theme: Theme) => void>();

function current(): Theme {
  const theme = localStorage.getItem("theme") ?? (system.matches ? "dark" : "light");
  return theme === "dark" ? "dark" : "light";
}

function apply(): void {
  document.documentElement.style.colorScheme = current();
  for (const listener of listeners) listener(current());
}

system.addEventListener("change", apply);
apply();

export function chooseTheme(theme: Theme): void {
  localStorage.setItem("theme", theme);
  apply();
}

export function useTheme(): Theme {
  const [theme, setTheme] = useState(current);
  useEffect(() => {
    listeners.add(setTheme);
    return () => void listeners.delete(setTheme);
  }, []);
  return theme;
}

/** The style sheet's colour `--name` as it is now, for a canvas. */
export function colour(name: string, opacity = 1): string {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `color-mix(in srgb, var(--${name}) ${opacity * 100}%, transparent)`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

export const SERIES_COLOURS = 8;

/** The name of a colour for the n-th of some nodes or keyspaces. */
export const seriesColour = (index: number) => `series-${(index % SERIES_COLOURS) + 1}`;
