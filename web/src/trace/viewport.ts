/** What the timeline shows and what is selected in it, and the ways to change both. */
import { go, type Pace } from "../parts/address";
import { length, placed, type Range, zoomed } from "./range";
import { toRange, useRange } from "./scope";
import type { Owner, Scope, Trace } from "./trace";

export type Viewport = ReturnType<typeof useViewport>;

/** What the timeline and its bar work on. */
export interface Controls {
  trace: Trace;
  viewport: Viewport;
  owner?: Owner;
}

export const VIEW = "zoom.";

export const chooseOwner = (owner?: Owner, pace?: Pace) => go({ thread: owner?.id }, pace);

export function useViewport({ axis, recorded, whole }: Trace, scope: Scope) {
  const view = useRange(axis, VIEW, recorded);
  const selection = scope.range === whole ? undefined : scope.range;
  const subject = selection ?? view;
  const toView = (range: Range) => toRange(axis, VIEW, range === recorded ? undefined : range);

  /** Selects a range, and pans to it. */
  const show = (range: Range) => {
    const start = range.start < view.start ? range.start : range.end - length(view);
    const isInView = range.start >= view.start && range.end <= view.end;
    const panned = isInView ? view : placed(axis, start, length(view));
    go({ ...toRange(axis, "", range), ...toView(panned) }, "gradual");
  };

  return {
    view,
    selection,
    select: (range?: Range) => go(toRange(axis, "", range)),
    isZoomed: view !== recorded,
    zoom: (factor: number, about = (subject.start + subject.end) / 2) =>
      go(toView(zoomed(axis, view, factor, about)), "gradual"),
    pan: (slices: number) => go(toView(placed(axis, view.start + slices, length(view))), "gradual"),
    zoomToSelection: () => go(toView(subject)),
    reset: () => go(toView(recorded)),
    /** Moves the selection, or only its end. With none, it selects the first tenth of the view. */
    nudge(direction: number, onlyEnd: boolean) {
      const by = direction * Math.ceil(length(view) / 50);
      if (!selection) show(placed(axis, view.start, length(view) / 10));
      else if (onlyEnd) show(placed(axis, selection.start, length(selection) + by));
      else show(placed(axis, selection.start + by, length(selection)));
    },
  };
}
