import { useMemo, useState } from "preact/hooks";
import { capitalised, cell, count, plain, visible } from "../data/format";
import { rowsOf, type Table, table, type Value } from "../data/tables";
import { type Frame, readFrame } from "../data/tree";
import { Stack } from "../parts/chains";
import { type Column, Grid } from "../parts/Grid";
import { Note } from "../parts/Notes";

export interface Finding {
  report: string;
  summary: string;
  concern: string;
}

type Row = Record<string, Value>;

const titles: Partial<Record<string, string>> = {
  gc: "Garbage collection",
  alloc: "Allocations",
  cpu: "CPU",
  jit: "JIT",
  threads: "Thread pool",
};

const titleOf = (report: string) => titles[report] ?? capitalised(report);

function columnsOfReport({ columns }: Table) {
  return columns
    .filter(({ hidden, kind }) => !hidden && kind !== "stack" && kind !== "path")
    .map(({ name, kind, cells }): Column<Row> => {
      const title = capitalised(
        name
          .replace(/_(ms|bytes)$/, "")
          .replace("_percent", " %")
          .replaceAll("_", " "),
      );
      const longest = Math.max(title.length + 2, ...cells.map((value) => cell(kind, value).length));
      const isNumber = kind !== "text";
      return {
        title,
        isNumber,
        ...(longest > 24 ? { stretch: Math.min(longest, 60) } : { width: 28 + 7 * longest }),
        key: (row) => (isNumber ? Number(row[name]) : plain(row[name])),
        show: (row) => <span title={plain(row[name])}>{cell(kind, row[name])}</span>,
      };
    });
}

function Report({ name }: { name: string }) {
  const source = table(name);
  const rows = useMemo(() => rowsOf<Row>(name), [name]);
  const columns = useMemo(() => columnsOfReport(source), [source]);
  const [chosen, setChosen] = useState(rows.at(0));
  const stackColumn = source.columns.find((column) => column.kind === "stack");
  const stack =
    stackColumn && (chosen?.[stackColumn.name] as unknown as Frame[] | null | undefined);

  return (
    <div class="pane">
      {source.total > rows.length && (
        <Note
          text={`The page has the first ${count(rows.length)} of ${count(source.total)} ${source.noun}. 'clrlens report ${name}' gives all.`}
        />
      )}
      <Grid label={titleOf(name)} {...{ columns, rows, chosen }} onChoose={setChosen} />
      {stack && stack.length > 0 && (
        <section class="details below" aria-label="Stack" tabIndex={0}>
          <h3>Stack</h3>
          <Stack frames={stack.map(readFrame)} />
        </section>
      )}
    </div>
  );
}

/** What `clrlens report` finds in the whole trace. */
export function Reports() {
  const findings = useMemo(
    () => rowsOf<Finding>("findings").filter((it) => it.report !== "leaks"),
    [],
  );
  const [current, setCurrent] = useState(
    (findings.find((it) => it.concern) ?? findings.at(0))?.report,
  );

  if (!current) return <p class="empty">The trace has none of the events that reports need.</p>;
  return (
    <div class="split">
      <nav class="findings" aria-label="Reports">
        {findings.map(({ report, summary, concern }) => (
          <button key={report} aria-pressed={report === current} onClick={() => setCurrent(report)}>
            <b>{titleOf(report)}</b>
            <span>{visible(summary)}</span>
            {concern && <Note text={visible(concern)} isWarning />}
          </button>
        ))}
      </nav>
      <Report key={current} name={current} />
    </div>
  );
}
