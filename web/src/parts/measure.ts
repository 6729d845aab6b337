/** How wide texts are in the font that this browser has chosen. */
import { largestOf } from "../data/basics";

const MEASURED = 16;

const context = document.createElement("canvas").getContext("2d");

/** In pixels. Only the longest few are measured. */
export function widestOf(texts: string[], weight = 400) {
  const { fontSize, fontFamily } = getComputedStyle(document.body);
  const longest = [...new Set(texts)].sort((a, b) => b.length - a.length).slice(0, MEASURED);
  if (context) context.font = `${weight} ${fontSize} ${fontFamily}`;
  return Math.ceil(
    largestOf(longest, (text) => context?.measureText(text.slice(0, 200)).width ?? 0),
  );
}
