import { useRef, useState } from "preact/hooks";
import { actOnKey, clamp, useWidth } from "../parts/hooks";
import { useVirtual } from "../parts/virtual";
import { type Frame, pixelOf } from "./Lane";
import { between, length, type Range } from "./range";
import { heightOf, RowLane, useRows } from "./rows";
import { Ruler } from "./Ruler";
import type { Owner, Trace } from "./trace";
import type { Viewport } from "./viewport";

const RULER_HEIGHT = 24;
const SHORTEST_DRAG = 3;

interface Props {
  trace: Trace;
  viewport: Viewport;
  owner?: Owner;
  onOwner: (owner?: Owner) => void;
}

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
function Veil({ frame, range }: { frame: Frame; range: Range }) {
  const pixel = (slice: number) => clamp(pixelOf(frame, slice), 0, frame.width);
  return (
    <>
      <div class="veil before" style={{ width: `${pixel(range.start)}px` }} />
      <div class="veil after" style={{ left: `${pixel(range.end)}px` }} />
    </>
  );
}

export function Timeline({ trace, viewport, owner, onOwner }: Props) {
  const { view } = viewport;
  const scroller = useRef<HTMLDivElement>(null);
  const glass = useRef<HTMLDivElement>(null);
  const width = useWidth(glass);
  const rows = useRows(trace);
  const virtual = useVirtual(scroller, rows, heightOf, RULER_HEIGHT);
  const [pointer, setPointer] = useState<number>();
  const [anchor, setAnchor] = useState<number>();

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
  const frame: Frame = { view, width, pointer, range: selection ?? trace.whole };

  return (
    <div
      ref={scroller}
      class="timeline"
      role="application"
      aria-label="Timeline"
      tabIndex={0}
      onKeyDown={(event) =>
        event.target === scroller.current && actOnKey(event, keysOf(viewport, event.shiftKey))
      }
    >
      <div style={{ height: `${Math.max(virtual.getTotalSize(), RULER_HEIGHT)}px` }}>
        <div class="lane ruler">
          <div class="label" />
          {width > 0 && <Ruler axis={trace.axis} frame={frame} />}
        </div>
        {virtual.getVirtualItems().map(({ index, start, size }) => (
          <div key={index} class="lane" style={{ top: `${start}px`, height: `${size}px` }}>
            {width > 0 && <RowLane {...{ trace, frame, owner, onOwner }} row={rows[index]} />}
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
          {selection && <Veil frame={frame} range={selection} />}
          {pointer !== undefined && (
            <div class="hairline" style={{ left: `${pixelOf(frame, pointer)}px` }} />
          )}
        </div>
      </div>
    </div>
  );
}
