import { useMemo } from "preact/hooks";
import { visible } from "../data/format";
import { rowsOf, table } from "../data/tables";
import type { Finding } from "../findings/finding";
import { go, useParam } from "../parts/address";
import { Icon } from "../parts/Icon";
import { Link } from "../parts/Link";
import { Note } from "../parts/Notes";
import { Tabs } from "../parts/Tabs";
import { flagsOf, useScope } from "../trace/scope";
import type { Trace } from "../trace/trace";
import { toReport } from "./links";
import { hasStacks, readParts, readReports, type Report, titleOf } from "./summary";
import { ReportTable } from "./ReportTable";

/** The one with the worst finding first. Leaks has a screen of its own. */
function rankReports() {
  const concerns = rowsOf<Finding>("findings").filter(({ severity }) => severity !== "note");
  return readReports()
    .filter(({ report, summary }) => summary !== null && report !== "leaks")
    .map((report) => {
      const place = concerns.findIndex(({ summary }) => report.findings.includes(summary));
      return { ...report, isConcern: place >= 0, rank: place < 0 ? concerns.length : place };
    })
    .sort((a, b) => a.rank - b.rank);
}

function ChosenReport({ trace, report, summary }: Report & { trace: Trace }) {
  const { parts, remarks } = useMemo(() => readParts(report), [report]);
  const tabs = parts.map(({ title }, index) => ({ id: String(index + 1), title }));
  const [wanted] = useParam("report.table");
  const at = Math.max(
    tabs.findIndex(({ id }) => id === wanted),
    0,
  );
  const flags = flagsOf(trace, useScope(trace));

  return (
    <div class="pane report">
      <p class="summary">{visible(summary ?? "")}</p>
      {flags && (
        <Note
          isWarning
          text={`Reports are of the whole trace, and ignore what is selected in the timeline. For that part, run: clrlens report ${report} FILE ${flags}`}
        />
      )}
      {tabs.length > 1 && (
        <Tabs
          label="Tables"
          tabs={tabs}
          current={tabs[at].id}
          onChange={(id, pace) => go({ ...toReport(report), "report.table": id }, pace)}
        />
      )}
      <ReportTable
        key={parts[at].table}
        {...{ trace, report }}
        name={parts[at].table}
        label={titleOf(report)}
        stacks={parts.find((part) => hasStacks(table(part.table)))?.table}
      />
      {remarks.length > 0 && <Note text={visible(remarks.join(" "))} />}
    </div>
  );
}

export function Reports({ trace }: { trace: Trace }) {
  const reports = useMemo(rankReports, []);
  const [wanted] = useParam("report");
  const current = reports.find(({ report }) => report === wanted) ?? reports.at(0);

  if (!current) return <p class="empty">The trace has none of the events that reports need.</p>;
  return (
    <div class="split">
      <nav class="reports" aria-label="Reports">
        {reports.map(({ report, isConcern }) => (
          <Link key={report} to={toReport(report)} aria-current={report === current.report}>
            {titleOf(report)}
            {isConcern && <Icon name="warning" />}
          </Link>
        ))}
      </nav>
      <ChosenReport trace={trace} {...current} />
    </div>
  );
}
