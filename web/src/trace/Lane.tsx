/** What all lanes of the timeline share. */
import type { ComponentChildren } from "preact";
import { length, type Range } from "./range";

export interface Frame {
  /** What is in sight, and how many pixels wide that is. */
  view: Range;
  width: number;
  /** What the totals are of. */
  range: Range;
  /** Where the mouse is, in slices. */
  pointer?: number;
}

export const pixelOf = ({ view, width }: Frame, slice: number) =>
  ((slice - view.start) * width) / length(view);

/** A value beside the pointer, on the side that has room. */
export function Readout({ frame, children }: { frame: Frame; children: ComponentChildren }) {
  const x = pixelOf(frame, frame.pointer ?? 0);
  const place = x < frame.width * 0.7 ? { left: `${x}px` } : { right: `${frame.width - x}px` };
  return (
    <span class="readout" style={place}>
      {children}
    </span>
  );
}
