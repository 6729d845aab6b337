import { useMemo } from "preact/hooks";
import { cell, count, plain } from "../data/format";
import { rowsOf, type Table, table } from "../data/tables";
import { mayBeUsers, readFrame } from "../data/tree";
import { Stack, TypeName } from "../parts/chains";
import { columnTitle, tableColumns } from "../parts/columns";
import { Search } from "../parts/controls";
import { type Column, Grid } from "../parts/Grid";
import { Link } from "../parts/Link";
import { useListing } from "../parts/listing";
import { toEndpoint } from "../requests/endpoint";
import type { Trace } from "../trace/trace";
import { toFlameGraph } from "./links";
import { hasStacks, rankingOf, type Row, stackOfRow, stacksBehind } from "./summary";

const SHOWN_STACKS = 5;

/** The innermost frame that may be the user's, or else the innermost of all. */
function placeOf(row: Row) {
  const frames = stackOfRow(row).map(readFrame);
  return (frames.find(mayBeUsers) ?? frames.at(0))?.name ?? "";
}

/** It tells rows apart that differ only in their stacks. */
const placeColumn: Column<Row> = {
  title: "Stack",
  key: placeOf,
  show: (row) => <TypeName name={placeOf(row)} isMethod />,
  minWidth: 200,
  stretch: 400,
};

function describeCut(source: Table) {
  const [kept, ranking] = [source.columns[0].cells.length, rankingOf(source)];
  const all = `${count(source.total)} ${source.noun}`;
  if (kept === source.total) return kept === 1 ? "1 row" : all;
  if (!ranking) return `the first ${count(kept)} of ${all}`;
  if (ranking.name === "duration_ms") return `the longest ${count(kept)} of ${all}`;
  return `the top ${count(kept)} of ${all}, by ${ranking.name.replace(/_ms$/, " time").replaceAll("_", " ")}`;
}

/** The first two amounts of a row. */
const amountsOf = ({ columns }: Table, row: Row) =>
  columns
    .filter(({ kind, hidden }) => !hidden && /duration|bytes|count|percent/.test(kind))
    .slice(0, 2)
    .map((column) => `${columnTitle(column.name)} ${cell(column.kind, row[column.name])}`)
    .join(" · ");

interface Props {
  trace: Trace;
  report: string;
  name: string;
  label: string;
  /** The report's table of stacks, if it has one. */
  stacks?: string;
}

function Stacks({ trace, report, name, stacks, row }: Props & { row: Row }) {
  const all = useMemo(() => (stacks ? rowsOf<Row>(stacks) : []), [stacks]);
  const isOwn = hasStacks(table(name));
  const behind = (isOwn ? [row] : stacksBehind(row, all)).filter((each) => stackOfRow(each).length);
  const flame = toFlameGraph(
    trace,
    report,
    isOwn ? placeOf(row) : (row.method ?? row.thrower ?? row.type),
  );

  if (behind.length === 0 && !flame) return null;
  return (
    <section key={plain(row)} class="details below" aria-label="Stacks" tabIndex={0}>
      <h3>
        {behind.length === 0
          ? "It is in none of the heaviest stacks"
          : isOwn
            ? "Stack"
            : "Its heaviest stacks"}
        {flame && <Link to={flame}>Show in the flame graph</Link>}
      </h3>
      {behind.slice(0, SHOWN_STACKS).map((each, index) => (
        <section key={index} class="route">
          {!isOwn && stacks && <p>{amountsOf(table(stacks), each)}</p>}
          <Stack frames={stackOfRow(each).map(readFrame)} />
        </section>
      ))}
    </section>
  );
}

export function ReportTable(props: Props) {
  const source = table(props.name);
  const all = useMemo(() => rowsOf<Row>(props.name), [source]);
  const columns = useMemo(
    () => [...tableColumns(source), ...(all.some(placeOf) ? [placeColumn] : [])],
    [source],
  );
  const { rows, chosen, search, grid } = useListing("report.row", all, columns);
  const ranking = rankingOf(source);

  return (
    <div class="pane">
      <div class="toolbar">
        <Search label="Filter rows" {...search} />
        {typeof chosen?.endpoint === "string" && (
          <Link to={toEndpoint(chosen.endpoint)}>Show this endpoint in Requests</Link>
        )}
        <p role="status" class="total">
          {search.value
            ? `${count(rows.length)} found in `
            : source.total > all.length && "The page has "}
          {describeCut(source)}
        </p>
      </div>
      <Grid
        label={props.label}
        order={ranking && { title: columnTitle(ranking.name), isDescending: true }}
        {...grid}
      />
      {chosen && <Stacks {...props} row={chosen} />}
    </div>
  );
}
