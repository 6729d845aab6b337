import { type Frame, pixelOf, Readout } from "./Lane";
import { type Axis, length, sliceOf, timeOf } from "./range";

const PIXELS_OF_A_TICK = 90;

/** The first of 1, 2, 5, 10, 20… that is no less. */
function roundUp(least: number) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((digit) => digit * power >= least) ?? 10);
}

export function Ruler({ axis, frame }: { axis: Axis; frame: Frame }) {
  const step = roundUp((length(frame.view) * axis.width * PIXELS_OF_A_TICK) / frame.width);
  const decimals = Math.max(-Math.floor(Math.log10(step / 1000) + 1e-9), 0);
  const first = Math.ceil(timeOf(axis, frame.view.start) / step);
  const last = Math.floor(timeOf(axis, frame.view.end) / step);
  const ticks = Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
  const seconds = (time: number, places: number) => `${(time / 1000).toFixed(places)} s`;

  return (
    <div class="plot">
      {ticks
        .map((time) => ({ time, x: pixelOf(frame, sliceOf(axis, time)) }))
        .filter(({ x }) => x < frame.width - 40)
        .map(({ time, x }) => (
          <span key={time} class="tick" style={{ left: `${x}px` }}>
            {seconds(time, decimals)}
          </span>
        ))}
      {frame.pointer !== undefined && (
        <Readout frame={frame}>{seconds(timeOf(axis, frame.pointer), decimals + 2)}</Readout>
      )}
    </div>
  );
}
