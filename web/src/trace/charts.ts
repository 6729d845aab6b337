/** The charts that a process can have on the timeline. */
import { largestOf, sumOf } from "../data/basics";
import { bytes, count, duration, fixed, nanoseconds, rate } from "../data/format";
import { includes, length, type Range, sliceOf } from "./range";
import { type Collection, type Process, type Trace, tracksOf } from "./trace";

/** Positions are in slices. */
export interface Points {
  x: number[];
  y: number[];
  /** What to say of the point at an index, if more than its value. */
  caption?: (index: number) => string;
}

export interface Chart {
  title: string;
  colour: string;
  shape: "steps" | "line" | "bars";
  format: (value: number) => string;
  points: (view: Range, step: number) => Points;
  summary: (range: Range) => string;
}

interface RateChart {
  title: string;
  series: string;
  colour: string;
  format: (perSecond: number, isEstimate: boolean) => string;
  total: (weight: number) => string;
}

const bytesPerSecond = (size: number) => `${bytes(size)}/s`;

const rateCharts: RateChart[] = [
  { title: "Allocation", series: "alloc", colour: "alloc", format: bytesPerSecond, total: bytes },
  {
    title: "CPU",
    series: "cpu",
    colour: "cpu",
    // The runtime's sampler also counts threads that wait for a core.
    format: (weight, isEstimate) => `${fixed(weight / 1e9, 2)} ${isEstimate ? "threads" : "cores"}`,
    total: nanoseconds,
  },
  { title: "Exceptions", series: "exceptions", colour: "throw", format: rate, total: count },
  {
    title: "Lock waits",
    series: "contention",
    colour: "lock",
    format: (weight) => `${nanoseconds(weight)}/s`,
    total: nanoseconds,
  },
  { title: "App events", series: "application", colour: "app", format: rate, total: count },
  { title: "Lost events", series: "lost", colour: "warning", format: rate, total: count },
];

function rateChart(trace: Trace, process: Process, chart: RateChart): Chart[] {
  // Without allocation events, the collections still tell how much was allocated between them.
  const isInferred = chart.series === "alloc" && !process.series.has("alloc");
  const tracks = tracksOf(process, isInferred ? "allocated" : chart.series);
  const drawn = process.series.get(`busy ${chart.series}`) ?? tracks;
  const isEstimate = trace.metrics.some((it) => it.name === chart.series && it.is_approximate);

  const points = (view: Range, step: number) => {
    const sums = [...trace.tracks.buckets(drawn, view, step)];
    // A sliver at the end would pass for a spike.
    if (sums.length > 1 && length(view) % step > 0 && length(view) % step < step / 2)
      sums.push(sumOf(sums.splice(-2), (sum) => sum));
    const x = [...sums.map((_, index) => view.start + index * step), view.end];
    const y = sums.map((sum, i) => (1000 * sum) / ((x[i + 1] - x[i]) * trace.axis.width));
    return { x, y: [...y, y[y.length - 1]] };
  };
  const summary = (range: Range) =>
    (isEstimate ? "≈ " : "") + chart.total(trace.tracks.total(tracks, range));
  const format = (perSecond: number) => chart.format(perSecond, isEstimate);
  return tracks.length > 0 ? [{ ...chart, shape: "steps", format, points, summary }] : [];
}

function pauseChart({ axis, tracks }: Trace, process: Process): Chart[] {
  const within = (range: Range) =>
    process.collections.filter((collection) => includes(axis, range, collection.start_ms));

  const points = (view: Range, step: number) => {
    const longest = new Map<number, Collection>();
    for (const collection of within(view)) {
      const bucket = Math.floor(sliceOf(axis, collection.start_ms) / step);
      if (collection.pause_ms >= (longest.get(bucket)?.pause_ms ?? 0))
        longest.set(bucket, collection);
    }
    const shown = [...longest.values()];
    return {
      x: shown.map((collection) => sliceOf(axis, collection.start_ms)),
      y: shown.map((collection) => collection.pause_ms),
      caption: (index: number) => {
        const { number, generation, reason } = shown[index];
        return `GC ${number}, gen ${generation}, ${reason ?? "reason unknown"}`;
      },
    };
  };
  const summary = (range: Range) => nanoseconds(tracks.total(tracksOf(process, "paused"), range));
  if (process.collections.length === 0) return [];
  return [{ title: "GC pauses", colour: "gc", shape: "bars", format: duration, points, summary }];
}

function heapChart({ axis }: Trace, process: Process): Chart[] {
  const sizes = process.collections
    .flatMap((collection) => [
      { x: sliceOf(axis, collection.start_ms), y: collection.before_bytes },
      { x: sliceOf(axis, collection.end_ms), y: collection.after_bytes },
    ])
    .filter((size): size is { x: number; y: number } => size.y !== null)
    .sort((a, b) => a.x - b.x);

  const points = (view: Range) => {
    const first = sizes.findLastIndex((size) => size.x <= view.start);
    const last = sizes.findIndex((size) => size.x >= view.end);
    const shown = sizes.slice(Math.max(first, 0), last < 0 ? undefined : last + 1);
    return {
      x: shown.map((size) => size.x),
      y: shown.map((size) => size.y),
      caption: () => "at the nearest GC",
    };
  };
  const summary = (range: Range) => {
    const last = sizes.findLast((size) => size.x <= range.end);
    return last ? bytes(last.y) : "";
  };
  if (sizes.length === 0) return [];
  return [{ title: "Heap size", colour: "heap", shape: "line", format: bytes, points, summary }];
}

export const chartsOf = (trace: Trace, process: Process) => [
  ...pauseChart(trace, process),
  ...heapChart(trace, process),
  ...rateCharts.flatMap((chart) => rateChart(trace, process, chart)),
];

/** The highest value within a range. */
export function peakOf(chart: Chart, range: Range, step: number) {
  const { x, y } = chart.points(range, step);
  const within = y.filter((_, index) => x[index] >= range.start && x[index] <= range.end);
  return largestOf(within, (value) => value);
}

/** How many slices to draw as one, so that each is about so many pixels wide. */
export const stepFor = (view: Range, width: number, pixels: number) =>
  Math.max(Math.round((length(view) * pixels) / width), 1);
