/** From the findings and the rows of reports to their evidence. */
import { hasTable, rowsOf } from "../data/tables";
import type { Finding } from "../findings/finding";
import type { Changes } from "../parts/address";
import { toRow } from "../parts/listing";
import { toFrame } from "../trace/Profile";
import { WHOLE_TRACE } from "../trace/scope";
import type { Trace } from "../trace/trace";
import { mentions, readReports, type Row, titleOf } from "./summary";

/** The flame graph that has a report's samples. */
const metrics: Partial<Record<string, string>> = {
  alloc: "alloc",
  leaks: "live",
  cpu: "cpu",
  exceptions: "exceptions",
  contention: "contention",
  requests: "wall",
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

/** There is none if the report's flame graph does not have that frame. */
export function toFlameGraph(trace: Trace, report: string, frame: unknown) {
  const metric = trace.metrics.find(({ name }) => name === metrics[report]);
  const found = trace.stacks.frames.find(({ name }) => name === frame);
  return metric && found && { ...toFrame(metric, found), ...WHOLE_TRACE };
}

type FindingRow = Omit<Finding, "links"> & { culprit: string | null };

function linksOf(trace: Trace, report: string, { culprit, summary }: FindingRow) {
  const rows = rowsOf<Row>(report);
  const isNamed = ({ endpoint }: Row) =>
    typeof endpoint === "string" && summary.startsWith(`${endpoint} `);
  const row = rows.findIndex((each) => isNamed(each) || (culprit && mentions(each, culprit)));
  const flame = toFlameGraph(trace, report, culprit);

  return [
    report === "leaks"
      ? { text: "Leaks", to: { screen: "leaks" } }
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
