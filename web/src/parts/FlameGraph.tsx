import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Box, follow, NO_FRAME, pathTo } from "../data/flame";
import type { Frame, FrameKind } from "../data/tree";
import { go, useParam } from "./address";
import { drawFlame, type Look } from "./drawFlame";
import { actOnKey, useWidth } from "./hooks";

interface Props extends Omit<Look, "frameOf"> {
  label: string;
  /** The address has its zoom as NAME.zoom. */
  name: string;
  root: Box;
  rootName: string;
  frames: Frame[];
  /** By frame, while there is a search. */
  isMatch?: boolean[];
  describe: (box: Box) => string;
  /** By the name of a colour. Of the kinds of frames, only those in sight are listed. */
  legend: Record<string, string>;
  beside?: ComponentChildren;
  /** What to show below the graph, of the box that it is zoomed to. */
  below?: (focus: Box, zoomTo: (box: Box) => void) => ComponentChildren;
}

/** For a link that zooms a graph to the box at the end of some frames. */
export const toPath = (name: string, path: number[]) => ({ [`${name}.zoom`]: path.join("-") });

export const toBox = (name: string, box: Box) => toPath(name, pathTo(box));

/** The frames down to the box that a graph is zoomed to. */
export function useZoom(name: string) {
  const [text] = useParam(`${name}.zoom`);
  return useMemo(() => (text.match(/\d+/g) ?? []).map(Number), [text]);
}

function sibling(box: Box, by: number) {
  const siblings = box.parent?.children() ?? [];
  return siblings[siblings.indexOf(box) + by];
}

/** Puts a box near the top if it is low or out of sight, since what it calls is below it. */
function scrollToBox(canvas: Element, element?: Element) {
  const { top, height } = canvas.getBoundingClientRect();
  const offset = (element?.getBoundingClientRect().top ?? top) - top;
  if (offset < 0 || offset > 0.6 * height) canvas.scrollTop += offset - 0.25 * height;
}

export function FlameGraph(props: Props) {
  const { label, root, rootName, frames, isMatch, describe, legend } = props;
  const canvas = useRef<HTMLDivElement>(null);
  const width = useWidth(canvas);
  const isScrollDue = useRef(true);
  const zoom = useZoom(props.name);
  const [elements, setElements] = useState(new Map<Box, Element>());
  const [pointed, setPointed] = useState<Box>();
  const focus = useMemo(() => follow(root, zoom), [root, zoom]);
  const current = pointed && elements.has(pointed) ? pointed : focus;
  const frameOf = (box: Box): Frame =>
    box.frame === NO_FRAME ? { name: rootName, kind: "root" } : frames[box.frame];

  useLayoutEffect(() => {
    if (canvas.current && width > 0)
      setElements(drawFlame(canvas.current, focus, width, { ...props, frameOf }));
  }, [focus, width]);
  useLayoutEffect(() => {
    for (const [box, element] of elements)
      element.classList.toggle("match", !!isMatch?.[box.frame]);
  }, [elements, isMatch]);
  // A new zoom or search is brought into sight once it is drawn. A new range leaves the scroll be.
  useLayoutEffect(() => void (isScrollDue.current = true), [zoom, isMatch]);
  useLayoutEffect(() => {
    if (!isScrollDue.current || !canvas.current || !elements.get(focus)?.isConnected) return;
    const matches = [...elements.keys()].filter((box) => isMatch?.[box.frame]);
    const heaviest = matches
      .sort((a, b) => b.weight - a.weight)
      .find(({ weight }) => weight <= focus.weight);
    scrollToBox(canvas.current, elements.get(isMatch?.[focus.frame] ? focus : (heaviest ?? focus)));
    isScrollDue.current = false;
  }, [elements, zoom, isMatch]);
  useLayoutEffect(() => {
    const element = pointed && elements.get(pointed);
    element?.classList.add("pointed");
    return () => element?.classList.remove("pointed");
  }, [elements, pointed]);

  const zoomTo = (box?: Box) => {
    if (box) go(toBox(props.name, box));
  };
  const boxAt = ({ target }: MouseEvent) =>
    [...elements].find(([, element]) => element === (target as Element).closest("g"))?.[0];
  const moveTo = (box?: Box) => {
    if (!box || !elements.has(box)) return;
    setPointed(box);
    elements.get(box)?.scrollIntoView({ block: "nearest" });
  };
  const keys = {
    ArrowUp: () => moveTo(current.parent),
    ArrowDown: () => moveTo(current.children().find((child) => elements.has(child))),
    ArrowLeft: () => moveTo(sibling(current, -1)),
    ArrowRight: () => moveTo(sibling(current, 1)),
    Enter: () => zoomTo(current),
    Escape: () => zoomTo(root),
    Backspace: () => zoomTo(focus.parent),
  };
  const kinds = new Set([...elements.keys()].map((box) => frameOf(box).kind));

  return (
    <>
      <div class="graph">
        <div
          ref={canvas}
          class={isMatch ? "flame searching" : "flame"}
          style={{ "--row": `${props.rowHeight}px` }}
          role="application"
          aria-label={label}
          tabIndex={0}
          onClick={(event) => zoomTo(boxAt(event))}
          onMouseMove={(event) => setPointed(boxAt(event))}
          onMouseLeave={() => setPointed(undefined)}
          onKeyDown={(event) => actOnKey(event, keys)}
        />
        {props.beside}
      </div>
      {props.below && (
        <div
          class="beneath"
          onKeyDown={(event) => actOnKey(event, { Escape: keys.Escape, Backspace: keys.Backspace })}
        >
          {props.below(focus, zoomTo)}
        </div>
      )}
      <footer>
        <p class="pointed" role="status">
          <b>{describe(current)}</b>
          <span>{frameOf(current).name}</span>
          <i>{frameOf(current).module}</i>
        </p>
        {focus !== root && <button onClick={() => zoomTo(root)}>Zoom out</button>}
        <ul class="legend">
          {Object.entries(legend)
            .filter(([kind]) => props.colourOf ?? kinds.has(kind as FrameKind))
            .map(([kind, meaning]) => (
              <li key={kind} style={{ "--swatch": `var(--${kind})` }}>
                {meaning}
              </li>
            ))}
        </ul>
      </footer>
    </>
  );
}
