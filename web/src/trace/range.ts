/** Time is counted in the slices of src/analysis/viewer/time_grid.h, so every total is exact. */
import { clamp } from "../data/basics";

/** From the slice `start` up to, and without, the slice `end`. */
export interface Range {
  start: number;
  end: number;
}

export interface Axis {
  /** These two are in milliseconds. */
  origin: number;
  width: number;
  slices: number;
}

const NARROWEST_VIEW = 4;

export const length = (range: Range) => range.end - range.start;
export const timeOf = (axis: Axis, slice: number) => axis.origin + slice * axis.width;
export const sliceOf = (axis: Axis, time: number) => (time - axis.origin) / axis.width;

export const includes = (axis: Axis, range: Range, time: number) =>
  time >= timeOf(axis, range.start) && time < timeOf(axis, range.end);

/** The nearest range that the trace has, of whole slices. */
export function placed(axis: Axis, start: number, size: number): Range {
  const slices = clamp(Math.round(size), 1, axis.slices);
  const first = clamp(Math.round(start), 0, axis.slices - slices);
  return { start: first, end: first + slices };
}

/** The whole slices that cover two positions, in either order. */
export function between(axis: Axis, a: number, b: number): Range {
  const start = clamp(Math.floor(Math.min(a, b)), 0, axis.slices - 1);
  return { start, end: clamp(Math.ceil(Math.max(a, b)), start + 1, axis.slices) };
}

/** Scales a view about a position, which stays where it is. */
export function zoomed(axis: Axis, view: Range, factor: number, about: number) {
  const round = factor > 1 ? Math.ceil : Math.floor;
  const size = Math.max(round(length(view) * factor), NARROWEST_VIEW);
  return placed(axis, about - ((about - view.start) * size) / length(view), size);
}
