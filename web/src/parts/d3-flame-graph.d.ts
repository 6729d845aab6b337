/** The part of d3-flame-graph that is used here. It comes without types. */
declare module "d3-flame-graph" {
  import type { Selection } from "d3-selection";

  interface Chart<Datum> {
    (selection: Selection<HTMLElement, Datum, null, undefined>): void;
    width(pixels: number): this;
    cellHeight(pixels: number): this;
    inverted(rootOnTop: boolean): this;
    transitionDuration(milliseconds: number): this;
    setColorMapper(mapper: (node: { data: Datum }) => string): this;
    setLabelHandler(handler: (node: { data: Datum }) => string): this;
  }

  export default function flamegraph<Datum>(): Chart<Datum>;
}
