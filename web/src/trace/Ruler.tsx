import { pixelOf, Readout, type Stage } from "./Lane";
import { type Axis, length, sliceOf, timeOf } from "./range";

const PIXELS_OF_A_TICK = 90;

/** The first of 1, 2, 5, 10, 20… that is no less. */
function roundUp(least: number) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((digit) => digit * power >= least) ?? 10);
}

export function Ruler({ axis, stage }: { axis: Axis; stage: Stage }) {
  const step = roundUp((length(stage.view) * axis.width * PIXELS_OF_A_TICK) / stage.width);
  const decimals = Math.max(-Math.floor(Math.log10(step / 1000) + 1e-9), 0);
  const first = Math.ceil(timeOf(axis, stage.view.start) / step);
  const last = Math.floor(timeOf(axis, stage.view.end) / step);
  const ticks = Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
  const seconds = (time: number, places: number) => `${(time / 1000).toFixed(places)} s`;

  return (
    <div class="plot">
      {ticks
        .map((time) => ({ time, x: pixelOf(stage, sliceOf(axis, time)) }))
        .filter(({ x }) => x < stage.width - 40)
        .map(({ time, x }) => (
          <span key={time} class="tick" style={{ left: `${x}px` }}>
            {seconds(time, decimals)}
          </span>
        ))}
      {stage.pointer !== undefined && (
        <Readout stage={stage}>{seconds(timeOf(axis, stage.pointer), decimals + 2)}</Readout>
      )}
    </div>
  );
}
