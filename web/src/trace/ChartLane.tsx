import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import uPlot from "uplot";
import { largestOf } from "../data/basics";
import { colour, useTheme } from "../parts/theme";
import { type Chart, peakOf, type Points, stepFor } from "./charts";
import { Readout, type Stage } from "./Lane";

export const CHART_HEIGHT = 24;
const PIXELS_OF_A_STEP = 8;

function draw(parent: HTMLElement, chart: Chart, points: Points, top: number, stage: Stage) {
  const stroke = colour(chart.colour);
  const shapes = {
    steps: { paths: uPlot.paths.stepped?.({ align: 1 }), fill: `${stroke}38`, width: 1 },
    line: { fill: `${stroke}28`, width: 1.25, points: { show: points.x.length < 3, size: 4 } },
    bars: { paths: uPlot.paths.bars?.({ size: [1, 3, 3] }), fill: stroke, width: 0 },
  };
  const options: uPlot.Options = {
    width: stage.width,
    height: CHART_HEIGHT - 1,
    padding: [2, 0, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    axes: [{ show: false }, { show: false }],
    scales: {
      x: { time: false, range: [stage.view.start, stage.view.end] },
      y: { range: [0, top || 1] },
    },
    series: [{}, { stroke, points: { show: false }, ...shapes[chart.shape] }],
  };
  return new uPlot(options, [points.x, points.y], parent);
}

/** The index of the point that the pointer means, or -1. */
function pointAt(chart: Chart, { x }: Points, pointer: number, reach: number) {
  const before = x.findLastIndex((position) => position <= pointer);
  if (chart.shape === "steps") return before;
  const distance = (index: number) => Math.abs((x[index] ?? Infinity) - pointer);
  const nearest = distance(before) <= distance(before + 1) ? before : before + 1;
  return chart.shape === "line" || distance(nearest) <= reach ? nearest : -1;
}

export function ChartLane({ chart, stage }: { chart: Chart; stage: Stage }) {
  const { view, width, pointer } = stage;
  const parent = useRef<HTMLDivElement>(null);
  const theme = useTheme();
  const step = stepFor(view, width, PIXELS_OF_A_STEP);
  const points = useMemo(() => chart.points(view, step), [chart, view, step]);
  const summary = useMemo(() => chart.summary(stage.range), [chart, stage.range]);
  const peak = useMemo(() => peakOf(chart, stage.range, step), [chart, stage.range, step]);
  const top = largestOf(points.y, (y) => y);
  const at = pointer === undefined ? -1 : pointAt(chart, points, pointer, step);

  useLayoutEffect(() => {
    const plot = parent.current && draw(parent.current, chart, points, top, stage);
    return () => plot?.destroy();
  }, [points, width, theme]);

  return (
    <>
      <div class="label chart" style={{ "--swatch": `var(--${chart.colour})` }}>
        <span>{chart.title}</span>
        <small>{peak > 0 && `peak ${chart.format(peak)}`}</small>
        <output aria-label={chart.title} aria-live="off">
          {summary}
        </output>
      </div>
      <div class="plot">
        <div ref={parent} />
        {at >= 0 && (
          <Readout stage={stage}>
            <b>{chart.format(points.y[at])}</b> {points.caption?.(at)}
          </Readout>
        )}
      </div>
    </>
  );
}
