/** What the page knows of two traces: see src/analysis/viewer/diff_summary.c. */
import { sumOf } from "../data/basics";
import { bytes, count, duration, fixed, nanoseconds } from "../data/format";
import { columnsOf, rowsOf } from "../data/tables";
import { readTree } from "../data/tree";
import type { Finding } from "../findings/finding";
import type { Changes } from "../parts/address";
import { toPath } from "../parts/FlameGraph";
import { toRow } from "../parts/listing";
import { remarksOf } from "../process/process";
import { readMetrics } from "../trace/metrics";

/** A row of `clrlens diff --all`: of a method, or of an endpoint. */
export interface Change {
  old: number;
  new: number;
  delta: number;
  percent: number | string | null;
  verdict: string;
  method?: string | null;
  line?: string | null;
  mostly_in?: string | null;
  endpoint?: string;
  statistic?: string;
}

export const GRAPH = "change.flame";

const fraction = (amount: number) => (amount < 100 ? fixed(amount, 2) : count(amount));

/** Rows have times in milliseconds, and trees in nanoseconds. */
export const formats = {
  bytes: { row: bytes, tree: bytes },
  count: { row: fraction, tree: count },
  nanoseconds: { row: duration, tree: nanoseconds },
};

export const nameOf = (change: Change) => change.method ?? change.endpoint ?? "";

export const readComparisons = () =>
  rowsOf<{ metric: string; baseline: string }>("changes").map(({ metric, baseline }) => {
    const [scale, ...remarks] = remarksOf(`changes_${metric}`);
    const rows = rowsOf<Change>(`changes_${metric}_diff`);
    const changed = rows.filter(({ verdict }) => verdict === "changed");
    return { metric, baseline, scale, summary: remarks.join(" "), rows, changed };
  });

export type Comparison = ReturnType<typeof readComparisons>[number];

export function readWeighedTree(metric: string) {
  const weights = columnsOf<{ old: number; new: number }>(`changes_${metric}_weights`);
  return {
    tree: readTree(`changes_${metric}_tree`),
    old: Float64Array.from(weights.old),
    new: Float64Array.from(weights.new),
  };
}

export const toComparison = (metric: string): Changes => ({
  screen: "changes",
  "changes.metric": metric,
  ...toRow("change", ""),
  [`${GRAPH}.filter`]: undefined,
  ...toPath(GRAPH, []),
});

/** A method that grew by less than this part of the whole is only worth a note. */
const NOTABLE_SHARE = 0.1;

function findingOf({ metric, baseline, summary, rows, changed: [largest] }: Comparison): Finding {
  const unit = readMetrics().find(({ name }) => name === metric)?.unit;
  const format = formats[unit ?? "nanoseconds"].row;
  const least = unit ? NOTABLE_SHARE * sumOf(rows, (row) => row.old) : 0;
  const change = `${nameOf(largest)}, from ${format(largest.old)} to ${format(largest.new)}`;
  return {
    kind: "change",
    severity: largest.delta > least ? "warning" : "note",
    summary: unit
      ? `${summary} The largest change since ${baseline} is in ${change}.`
      : `The endpoint whose ${largest.statistic ?? ""} changed most since ${baseline} is ${change}.`,
    links: [{ text: "Changes", to: toComparison(metric) }],
  };
}

/** As in the terminal, wall-clock time is left out: it only repeats the other metrics. */
export const changeFindings = () =>
  readComparisons()
    .filter(({ metric, changed }) => changed.length > 0 && metric !== "wall")
    .map(findingOf);
