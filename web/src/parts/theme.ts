/** The theme follows the system's until the reader picks one, which the browser then remembers. */
import { useLayoutEffect, useState } from "preact/hooks";

const KEY = "clrlens.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const listeners = new Set<(theme: string) => void>();
const root = document.documentElement;

function setTheme(theme: string) {
  root.dataset.theme = theme;
  for (const listener of listeners) listener(theme);
}

/** A browser may deny a page its storage. */
function withStorage<Result>(use: (storage: Storage) => Result) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

let picked = withStorage((storage) => storage.getItem(KEY))?.match(/^(dark|light)$/)?.[0];
const apply = () => setTheme(picked ?? (system.matches ? "dark" : "light"));
system.addEventListener("change", apply);
apply();

export function toggleTheme() {
  const theme = (picked = root.dataset.theme === "dark" ? "light" : "dark");
  withStorage((storage) => storage.setItem(KEY, theme));
  apply();
}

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
