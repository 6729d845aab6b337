/** The theme follows the system's until the reader picks one. */
import { useLayoutEffect, useState } from "preact/hooks";

const system = matchMedia("(prefers-color-scheme: dark)");
const listeners = new Set<(theme: string) => void>();
const root = document.documentElement;

function setTheme(theme: string) {
  root.dataset.theme = theme;
  for (const listener of listeners) listener(theme);
}

const followSystem = () => setTheme(system.matches ? "dark" : "light");
system.addEventListener("change", followSystem);
followSystem();

export const toggleTheme = () => setTheme(root.dataset.theme === "dark" ? "light" : "dark");

export function useTheme() {
  const [theme, listener] = useState(root.dataset.theme);
  useLayoutEffect(() => {
    listeners.add(listener);
    return () => void listeners.delete(listener);
  }, []);
  return theme;
}

/** A colour of the style sheet, for drawing on a canvas. */
export const colour = (name: string) => getComputedStyle(root).getPropertyValue(`--${name}`).trim();
