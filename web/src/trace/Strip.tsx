import { useLayoutEffect, useRef } from "preact/hooks";
import { duration, visible } from "../data/format";
import { colour, useTheme } from "../parts/theme";
import { stepFor } from "./charts";
import { pixelOf, Readout, type Stage } from "./Lane";
import { sliceOf, timeOf } from "./range";
import { type Owner, type Trace, tracksOf } from "./trace";

const HEIGHT = 18;

/** Each series has a band. It is darker the nearer a bucket comes to `full` per nanosecond. */
const bands = [
  { series: "events", colour: "line-strong", top: 8, height: 2 },
  { series: "cpu", colour: "cpu", top: 5, height: 8, full: 1 },
  { series: "contention", colour: "lock", top: 5, height: 8, full: 1 },
  { series: "exceptions", colour: "throw", top: 2, height: 2 },
  { series: "paused", colour: "gc", top: 1, height: 3 },
  { series: "application", colour: "app", top: 14, height: 2 },
];

interface Props {
  trace: Trace;
  owner: Owner;
  stage: Stage;
}

function draw(context: CanvasRenderingContext2D, { trace, owner, stage }: Props) {
  const step = stepFor(stage.view, stage.width, 2);
  const pixels = pixelOf(stage, stage.view.start + step);

  for (const band of bands) {
    context.fillStyle = colour(band.colour);
    trace.tracks.buckets(tracksOf(owner, band.series), stage.view, step).forEach((sum, index) => {
      const load = band.full ? sum / (band.full * step * trace.axis.width * 1e6) : 0.7;
      const left = Math.round(index * pixels);
      if (sum === 0) return;
      context.globalAlpha = 0.25 + 0.75 * Math.min(load, 1);
      context.fillRect(left, band.top, Math.round((index + 1) * pixels) - left, band.height);
    });
  }
  context.globalAlpha = 0.45;
  context.fillStyle = colour("app");
  for (const { start_ms, duration_ms } of owner.activities) {
    const [left, right] = [start_ms, start_ms + duration_ms].map((time) =>
      pixelOf(stage, sliceOf(trace.axis, time)),
    );
    context.fillRect(left, 14, right - left, 2);
  }
}

/** What a thread, or a whole process, did when. */
export function Strip(props: Props) {
  const { trace, owner, stage } = props;
  const canvas = useRef<HTMLCanvasElement>(null);
  const theme = useTheme();
  const now = timeOf(trace.axis, stage.pointer ?? NaN);
  const activity = owner.activities.findLast(
    ({ start_ms, duration_ms }) => start_ms <= now && now <= start_ms + duration_ms,
  );

  useLayoutEffect(() => {
    const context = canvas.current?.getContext("2d");
    if (!context) return;
    context.canvas.width = stage.width * devicePixelRatio;
    context.canvas.height = HEIGHT * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    draw(context, props);
  }, [owner, stage.view, stage.width, theme]);

  return (
    <div class="plot">
      <canvas ref={canvas} class="strip" />
      {activity && (
        <Readout stage={stage}>
          <b>{duration(activity.duration_ms)}</b> {visible(activity.name)}
        </Readout>
      )}
    </div>
  );
}
