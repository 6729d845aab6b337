/** What all lanes of the timeline share. */
import type { ComponentChildren } from "preact";
import { length, type Range } from "./range";

/** What every lane is drawn against. */
export interface Stage {
  /** What is in sight, and how many pixels wide that is. */
  view: Range;
  width: number;
  /** What the totals are of. */
  range: Range;
  /** Where the mouse is, in slices. */
  pointer?: number;
}

export const pixelOf = ({ view, width }: Stage, slice: number) =>
  ((slice - view.start) * width) / length(view);

/** A value beside the pointer, on the side that has room. */
export function Readout({ stage, children }: { stage: Stage; children: ComponentChildren }) {
  const x = pixelOf(stage, stage.pointer ?? 0);
  const place = x < stage.width * 0.7 ? { left: `${x}px` } : { right: `${stage.width - x}px` };
  return (
    <span class="readout" style={place}>
      {children}
    </span>
  );
}
