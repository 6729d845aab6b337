/** Sums over time: see src/analysis/viewer/tracks.h. */
import { sumOf } from "../data/basics";
import { columnsOf, rowsOf } from "../data/tables";
import { length, type Range } from "./range";

export interface Track {
  family: "metric" | "events" | "paused" | "allocated" | "lost" | "busy";
  member: number;
  lane: number;
  stack: number;
  /** Its stretch of the cells. */
  first: number;
  cells: number;
}

export class Tracks {
  readonly all = rowsOf<Track>("tracks");
  private readonly weights: number[];
  private readonly slices: Uint32Array;

  constructor() {
    const { gap, weight } = columnsOf<{ gap: number; weight: number }>("cells");
    let cell = 0;
    this.weights = weight;
    this.slices = new Uint32Array(gap.length);
    for (const track of this.all) {
      track.first = cell;
      for (let slice = 0; cell < track.first + track.cells; cell++)
        this.slices[cell] = slice += gap[cell];
    }
  }

  weight({ first, cells }: Track, { start, end }: Range) {
    let sum = 0;
    for (let cell = first; cell < first + cells && this.slices[cell] < end; cell++)
      if (this.slices[cell] >= start) sum += this.weights[cell];
    return sum;
  }

  total(tracks: Track[], range: Range) {
    return sumOf(tracks, (track) => this.weight(track, range));
  }

  /** The weights in each `step` slices of a range. */
  buckets(tracks: Track[], range: Range, step: number) {
    const sums = new Float64Array(Math.ceil(length(range) / step));
    for (const { first, cells } of tracks) {
      for (let cell = first; cell < first + cells && this.slices[cell] < range.end; cell++) {
        if (this.slices[cell] >= range.start)
          sums[Math.floor((this.slices[cell] - range.start) / step)] += this.weights[cell];
      }
    }
    return sums;
  }
}
