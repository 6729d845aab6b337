import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { clamp } from "../data/basics";
import { actOnKey, useWidth } from "../parts/hooks";
import { useVirtual } from "../parts/virtual";
import { pixelOf, type Stage } from "./Lane";
import { between, length, type Range } from "./range";
import { heightOf, ownerOf, RowLane, useRows } from "./rows";
import { Ruler } from "./Ruler";
import { chooseOwner, type Controls, type Viewport } from "./viewport";

const RULER_HEIGHT = 24;
const SHORTEST_DRAG = 3;

function keysOf(viewport: Viewport, hasShift: boolean) {
  return {
    ArrowLeft: () => viewport.nudge(-1, hasShift),
    ArrowRight: () => viewport.nudge(1, hasShift),
    "+": () => viewport.zoom(0.5),
    "=": () => viewport.zoom(0.5),
    "-": () => viewport.zoom(2),
    Enter: viewport.zoomToSelection,
    Escape: () => (viewport.selection ? viewport.select(undefined) : viewport.reset()),
  };
}

/** Veils what lies outside the range. */
function Veil({ stage, range }: { stage: Stage; range: Range }) {
  const pixel = (slice: number) => clamp(pixelOf(stage, slice), 0, stage.width);
  return (
    <>
      <div class="veil before" style={{ width: `${pixel(range.start)}px` }} />
      <div class="veil after" style={{ left: `${pixel(range.end)}px` }} />
    </>
  );
}

export function Timeline({ trace, viewport, owner }: Controls) {
  const { view } = viewport;
  const scroller = useRef<HTMLDivElement>(null);
  const glass = useRef<HTMLDivElement>(null);
  const width = useWidth(glass);
  const rows = useRows(trace);
  const virtual = useVirtual(scroller, rows, heightOf, RULER_HEIGHT);
  const [pointer, setPointer] = useState<number>();
  const [anchor, setAnchor] = useState<number>();

  const at = owner ? rows.findIndex((row) => ownerOf(row) === owner) : -1;
  const laneKeys = {
    ArrowDown: () =>
      chooseOwner(
        rows
          .slice(at + 1)
          .map(ownerOf)
          .find(Boolean) ?? owner,
        "gradual",
      ),
    ArrowUp: () =>
      chooseOwner(rows.slice(0, Math.max(at, 0)).map(ownerOf).findLast(Boolean), "gradual"),
    " ": () => {
      if (at >= 0 && "toggle" in rows[at]) rows[at].toggle();
    },
  };
  useLayoutEffect(() => virtual.scrollToIndex(Math.max(at, 0)), [owner, width > 0]);

  const sliceAt = ({ clientX }: MouseEvent) => {
    const x = clientX - (glass.current?.getBoundingClientRect().left ?? 0);
    return view.start + clamp(x / width, 0, 1) * length(view);
  };
  const dragTo = (end?: number) => {
    if (anchor === undefined || end === undefined) return undefined;
    const pixels = (Math.abs(end - anchor) * width) / length(view);
    return pixels < SHORTEST_DRAG ? undefined : between(trace.axis, anchor, end);
  };
  const onWheel = (event: WheelEvent) => {
    const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) viewport.zoom(1.003 ** event.deltaY, sliceAt(event));
    else if (Math.abs(sideways) < Math.abs(event.deltaY)) return;
    else viewport.pan(Math.sign(sideways) * Math.ceil((Math.abs(sideways) * length(view)) / width));
    event.preventDefault();
  };
  const selection = dragTo(pointer) ?? viewport.selection;
  const stage: Stage = { view, width, pointer, range: selection ?? trace.whole };

  return (
    <div
      ref={scroller}
      class="timeline"
      role="application"
      aria-label="Timeline"
      tabIndex={0}
      onClick={() => scroller.current?.focus()}
      onKeyDown={(event) => actOnKey(event, { ...keysOf(viewport, event.shiftKey), ...laneKeys })}
    >
      <div style={{ height: `${Math.max(virtual.getTotalSize(), RULER_HEIGHT)}px` }}>
        <div class="lane ruler">
          <div class="label" />
          {width > 0 && <Ruler axis={trace.axis} stage={stage} />}
        </div>
        {virtual.getVirtualItems().map(({ index, start, size }) => (
          <div key={index} class="lane" style={{ top: `${start}px`, height: `${size}px` }}>
            {width > 0 && <RowLane {...{ trace, stage, owner }} row={rows[index]} />}
          </div>
        ))}
        <div
          ref={glass}
          class="glass"
          onPointerDown={(event) => {
            if (event.button !== 0) return;
            event.currentTarget.setPointerCapture(event.pointerId);
            setAnchor(sliceAt(event));
          }}
          onPointerMove={(event) => setPointer(sliceAt(event))}
          onPointerUp={(event) => {
            if (anchor !== undefined) viewport.select(dragTo(sliceAt(event)));
            setAnchor(undefined);
          }}
          onPointerCancel={() => setAnchor(undefined)}
          onPointerLeave={() => setPointer(undefined)}
          onDblClick={viewport.reset}
          onWheel={onWheel}
        >
          {selection && <Veil stage={stage} range={selection} />}
          {pointer !== undefined && (
            <div class="hairline" style={{ left: `${pixelOf(stage, pointer)}px` }} />
          )}
        </div>
      </div>
    </div>
  );
}
