import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export type ElementRef<Kind = HTMLElement> = RefObject<Kind | null>;

/** The width inside an element, which is 0 until it has been laid out. */
export function useWidth(element: ElementRef) {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry.contentRect.width)));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);
  return width;
}

type KeyActions = Partial<Record<string, () => void>>;

/** Runs the action of a key, and keeps the browser from acting on it too. */
export function actOnKey(event: KeyboardEvent, actions: KeyActions) {
  const action = actions[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

/** Keys that act anywhere but in a field. */
export function useShortcuts(actions: KeyActions) {
  const latest = useRef(actions);
  latest.current = actions;
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => {
      const target = event.target as Element;
      if (!target.matches("input:not([type=checkbox]), select")) actOnKey(event, latest.current);
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
