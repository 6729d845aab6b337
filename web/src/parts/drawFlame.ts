/** Hands d3-flame-graph the boxes that can be seen. It sets all of their labels as text. */
import flamegraph from "d3-flame-graph";
import { select } from "d3-selection";
import type { Box } from "../data/flame";
import { shortMethod, shortType } from "../data/names";
import type { Frame } from "../data/tree";

const LETTER_WIDTH = 6.4;
const MAX_BOXES = 1500;
const NARROWEST_LABEL = 35;

interface Drawn {
  name: string;
  value: number;
  children: Drawn[];
  box: Box;
  fade?: boolean;
}

/** How boxes are named, and how high they are. */
export interface Look {
  rowHeight: number;
  frameOf: (box: Box) => Frame;
  suffix: (box: Box) => string;
  /** In place of the colour of its frame's kind. */
  colourOf?: (box: Box) => string;
}

function label({ name, kind, isType }: Frame, suffix: string, pixels: number) {
  if ((name + suffix).length * LETTER_WIDTH < pixels - 10) return name + suffix;
  return (isType || kind === "label" ? shortType(name) : shortMethod(name)) + suffix;
}

/** The least weight that is drawn: that of a pixel or so, or more where there would be too many. */
function leastWeight(focus: Box, width: number) {
  for (let least = (1.5 * focus.weight) / width; ; least *= 1.5) {
    const boxes = [focus];
    for (let i = 0; i < boxes.length && boxes.length <= MAX_BOXES; i++)
      boxes.push(...boxes[i].children().filter((child) => child.weight >= least));
    if (boxes.length <= MAX_BOXES) return least;
  }
}

/** Draws a box at full width below its ancestors, and gives the element of each box drawn. */
export function drawFlame(
  parent: HTMLElement,
  focus: Box,
  width: number,
  { rowHeight, frameOf, suffix, colourOf }: Look,
) {
  const least = leastWeight(focus, width);
  const drawn = (box: Box, value: number, children: Drawn[]): Drawn => ({
    name: label(frameOf(box), suffix(box), (width * value) / focus.weight),
    value,
    children,
    box,
  });
  const descend = (box: Box): Drawn => {
    const wide = box.children().filter((child) => child.weight >= least);
    return drawn(box, box.weight, wide.map(descend));
  };
  let top = descend(focus);
  for (let box = focus.parent; box; box = box.parent)
    top = { ...drawn(box, focus.weight, [top]), fade: true };

  const chart = flamegraph<Drawn>()
    .width(width)
    .cellHeight(rowHeight)
    .inverted(true)
    .transitionDuration(0)
    .setColorMapper(({ data }) => colourOf?.(data.box) ?? `var(--${frameOf(data.box).kind})`)
    .setLabelHandler(({ data }) => frameOf(data.box).name);
  parent.replaceChildren();
  select(parent).datum(top).call(chart);

  // Labels are most of the cost of drawing, even those that it hides.
  select(parent)
    .selectAll<Element, { data: Drawn }>("foreignObject")
    .filter(({ data }) => data.value * width < NARROWEST_LABEL * focus.weight)
    .remove();

  const elements = new Map<Box, Element>();
  select(parent)
    .selectAll<Element, { data: Drawn }>("g")
    // It could zoom only among the boxes that it has.
    .on("click", null)
    .each(({ data }, index, all) => elements.set(data.box, all[index]));
  return elements;
}
