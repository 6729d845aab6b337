/** What the timeline shows and what is selected in it, and the ways to change both. */
import { useState } from "preact/hooks";
import { length, placed, type Range, zoomed } from "./range";
import type { Owner, Trace } from "./trace";

export type Viewport = ReturnType<typeof useViewport>;

/** What the timeline and its bar work on. */
export interface Controls {
  trace: Trace;
  viewport: Viewport;
  owner?: Owner;
  onOwner: (owner?: Owner) => void;
}

export function useViewport({ axis, recorded }: Trace) {
  const [view, setView] = useState(recorded);
  const [selection, select] = useState<Range>();
  const subject = selection ?? view;

  const show = (range: Range) => {
    select(range);
    if (range.start < view.start) setView(placed(axis, range.start, length(view)));
    else if (range.end > view.end) setView(placed(axis, range.end - length(view), length(view)));
  };

  return {
    view,
    selection,
    select,
    isZoomed: view !== recorded,
    zoom: (factor: number, about = (subject.start + subject.end) / 2) =>
      setView((old) => zoomed(axis, old, factor, about)),
    pan: (slices: number) => setView((old) => placed(axis, old.start + slices, length(old))),
    zoomToSelection: () => setView(subject),
    reset: () => setView(recorded),
    /** Moves the selection, or only its end. With none, it selects the first tenth of the view. */
    nudge(direction: number, onlyEnd: boolean) {
      const by = direction * Math.ceil(length(view) / 50);
      if (!selection) show(placed(axis, view.start, length(view) / 10));
      else if (onlyEnd) show(placed(axis, selection.start, length(selection) + by));
      else show(placed(axis, selection.start + by, length(selection)));
    },
  };
}
