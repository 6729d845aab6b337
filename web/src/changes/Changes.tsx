import { useMemo } from "preact/hooks";
import { largestOf } from "../data/basics";
import { count, signed, visible } from "../data/format";
import { table } from "../data/tables";
import { quoted } from "../filter/syntax";
import { go, type Pace, useFlag, useParam } from "../parts/address";
import { TypeName } from "../parts/chains";
import { Check } from "../parts/controls";
import { toPath } from "../parts/FlameGraph";
import { type Column, Grid } from "../parts/Grid";
import { Link } from "../parts/Link";
import { useChoice } from "../parts/listing";
import { numberColumn } from "../parts/numberColumn";
import { StackGraph } from "../parts/StackGraph";
import { Tabs } from "../parts/Tabs";
import { toEndpoint } from "../requests/endpoint";
import { type Metric, readMetrics } from "../trace/metrics";
import {
  type Change,
  type Comparison,
  formats,
  GRAPH,
  nameOf,
  readComparisons,
  readWeighedTree,
  toComparison,
} from "./comparison";

function columnsOf(rows: Change[], metric?: Metric): Column<Change>[] {
  const format = formats[metric?.unit ?? "nanoseconds"].row;
  const largest = largestOf(rows, (row) => Math.abs(row.delta));
  const percent = (row: Change) => (typeof row.percent === "number" ? row.percent : Infinity);
  const names: Column<Change>[] = metric
    ? [
        {
          title: "Method",
          key: nameOf,
          show: (row) => <TypeName name={nameOf(row)} isMethod />,
          stretch: 2,
        },
        { title: "Line", key: (row) => visible(row.line ?? "") },
      ]
    : [
        {
          title: "Endpoint",
          key: nameOf,
          show: (row) => <Link to={toEndpoint(nameOf(row))}>{visible(nameOf(row))}</Link>,
        },
        { title: "Statistic", key: (row) => row.statistic ?? "", width: 96 },
      ];
  return [
    ...names,
    numberColumn("Old", (row) => row.old, format),
    numberColumn("New", (row) => row.new, format),
    numberColumn(
      "Delta",
      (row) => row.delta,
      (delta) => signed(delta, format),
      largest,
    ),
    numberColumn("Percent", percent, (is) => (isFinite(is) ? `${signed(is, count)}%` : "new")),
    { title: "Verdict", key: (row) => row.verdict, width: 92 },
  ];
}

function Graph({ metric }: { metric: Metric }) {
  const sides = useMemo(() => readWeighedTree(metric.name), [metric.name]);
  const [isOld, setOld] = useFlag(`${GRAPH}.old`);
  return (
    <StackGraph
      name={GRAPH}
      title={`Changes of ${metric.title}`}
      rootName={isOld ? "The old trace, scaled to the new" : "The new trace"}
      tree={sides.tree}
      self={isOld ? sides.old : sides.new}
      other={{ self: isOld ? sides.new : sides.old, isOlder: !isOld }}
      format={formats[metric.unit].tree}
      none="This trace has no samples of this kind."
      options={<Check label="Old widths" value={isOld} onChange={setOld} />}
    />
  );
}

function Details({ comparison, metric }: { comparison: Comparison; metric?: Metric }) {
  const [hasNoise, setNoise] = useFlag("changes.all");
  const rows = hasNoise ? comparison.rows : comparison.changed;
  const { chosen } = useChoice("change", rows, nameOf);
  const { total } = table(`changes_${comparison.metric}_diff`);
  const onChoose = (row: Change, pace?: Pace) =>
    go(
      {
        change: nameOf(row),
        [`${GRAPH}.filter`]: row.method ? `name == ${quoted(row.method)}` : undefined,
        [`${GRAPH}.old`]: row.new === 0 ? "yes" : undefined,
        ...toPath(GRAPH, []),
      },
      pace,
    );

  return (
    <>
      <div class="toolbar wrapping">
        <p role="status">
          <b>{visible(comparison.summary)}</b> {comparison.scale}
          {total > comparison.rows.length &&
            ` The page has the largest ${count(comparison.rows.length)} of ${count(total)} rows.`}
        </p>
        <Check label="Also what is within the noise" value={hasNoise} onChange={setNoise} />
      </div>
      {rows.length > 0 ? (
        <Grid
          label="Changes"
          name="change"
          columns={columnsOf(rows, metric)}
          {...{ rows, chosen, onChoose }}
        />
      ) : (
        <p class="calm">Nothing has changed by more than chance explains.</p>
      )}
      {metric && <Graph metric={metric} />}
    </>
  );
}

/** What `clrlens diff` shows of the baseline and the trace, with a differential flame graph. */
export function Changes() {
  const comparisons = useMemo(readComparisons, []);
  const metrics = useMemo(readMetrics, []);
  const [wanted] = useParam("changes.metric");
  const metricOf = ({ metric }: Comparison) => metrics.find(({ name }) => name === metric);
  const current =
    comparisons.find(({ metric }) => metric === wanted) ??
    comparisons.find(({ metric, changed }) => changed.length > 0 && metric !== "wall") ??
    comparisons[0];
  const tabs = comparisons.map((each) => ({
    id: each.metric,
    title: `${metricOf(each)?.title ?? "Endpoints"} (${count(each.changed.length)})`,
  }));

  return (
    <div class="pane changes">
      <div class="parts">
        <Tabs
          label="Metrics"
          tabs={tabs}
          current={current.metric}
          onChange={(metric, pace) => go(toComparison(metric), pace)}
        />
        <p>Since {visible(current.baseline)}</p>
      </div>
      <Details key={current.metric} comparison={current} metric={metricOf(current)} />
    </div>
  );
}
