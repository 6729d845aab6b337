/** From the findings and the rows of reports to their evidence. */
import { plain } from "../data/format";
import { hasTable, rowsOf, type Value } from "../data/tables";
import { type Frame, ROOT } from "../data/tree";
import type { Finding } from "../findings/finding";
import type { Changes } from "../parts/address";
import { toRow } from "../parts/listing";
import { toEndpointOf } from "../requests/endpoint";
import type { Metric } from "../trace/metrics";
import { toFrame } from "../trace/Profile";
import { WHOLE_TRACE } from "../trace/scope";
import { type Trace, tracksOf } from "../trace/trace";
import { mentions, readReports, type Row, titleOf } from "./summary";

/** The flame graph that has a report's samples. */
const metrics: Partial<Record<string, string>> = {
  alloc: "alloc",
  leaks: "live",
  cpu: "cpu",
  exceptions: "exceptions",
  contention: "contention",
  threads: "wall",
  startup: "wall",
};

/** Rows are known by their place, from 1. */
export const toReport = (report: string, row = 0): Changes => ({
  screen: "reports",
  report,
  "report.table": undefined,
  "report.row.sort": undefined,
  ...toRow("report.row", row > 0 ? String(row) : ""),
});

const framesByMetric = new Map<Metric, Map<string, Frame>>();

/** By name. All metrics share one tree, in which each has only some of the nodes. */
function framesOf({ stacks, everything }: Trace, metric: Metric) {
  const frames = framesByMetric.get(metric) ?? new Map<string, Frame>();
  if (frames.size > 0) return frames;

  const seen = new Set([ROOT]);
  for (const { stack } of tracksOf(everything, metric.name)) {
    for (let node = stack; !seen.has(node); node = stacks.parent[node]) {
      const frame = stacks.frames[stacks.frame[node]];
      frames.set(frame.name, frame);
      seen.add(node);
    }
  }
  framesByMetric.set(metric, frames);
  return frames;
}

/** There is none if the report's flame graph does not have that frame. */
export function toFlameGraph(trace: Trace, report: string, name: Value) {
  const metric = trace.metrics.find((each) => each.name === metrics[report]);
  const frame = metric && framesOf(trace, metric).get(plain(name));
  return frame && { ...toFrame(metric, frame), ...WHOLE_TRACE };
}

type FindingRow = Omit<Finding, "links"> & { culprit: string | null };

/** The largest leak that has the culprit in its stack. */
function toLeakOf(culprit: string | null): Changes {
  const row = rowsOf<{ stack: Frame[] }>("leaks").findIndex(({ stack }) =>
    stack.some(({ name }) => name === culprit),
  );
  return { screen: "leaks", ...toRow("leak", row < 0 ? "" : String(row + 1)) };
}

function linksOf(trace: Trace, report: string, { kind, culprit, summary }: FindingRow) {
  if (report === "requests") return [{ text: "Requests", to: toEndpointOf(kind, summary) }];

  const row = rowsOf<Row>(report).findIndex((each) =>
    kind === "starvation" ? each.reason === "Starvation" : culprit && mentions(each, culprit),
  );
  const flame = toFlameGraph(trace, report, culprit);

  return [
    report === "leaks"
      ? { text: "Leaks", to: toLeakOf(culprit) }
      : { text: `Report: ${titleOf(report)}`, to: toReport(report, row + 1) },
    ...(flame ? [{ text: "Flame graph", to: flame }] : []),
  ];
}

export function traceFindings(trace: Trace): Finding[] {
  const reports = readReports().filter(({ report }) => hasTable(report));
  return rowsOf<FindingRow>("findings").map((finding) => {
    const source = reports.find(({ findings }) => findings.includes(finding.summary));
    const timeline = { text: "Timeline", to: { screen: "timeline", ...WHOLE_TRACE } };
    return { ...finding, links: source ? linksOf(trace, source.report, finding) : [timeline] };
  });
}
