/** What `clrlens report` says of the whole trace: see src/analysis/viewer/report_summary.c. */
import { capitalised } from "../data/format";
import { rowsOf, type Table, table, type Value } from "../data/tables";
import type { Frame } from "../data/tree";

export type Row = Record<string, Value>;

export interface Report {
  report: string;
  /** There is none if it has no events. */
  summary: string | null;
  /** The summaries of its findings. */
  findings: string[];
  /** What a recording needs for it, if this one may have lacked that. */
  needs: string | null;
}

export interface Part {
  title: string;
  table: string;
}

const titles: Partial<Record<string, string>> = {
  gc: "Garbage collection",
  alloc: "Allocations",
  cpu: "CPU",
  jit: "JIT",
  threads: "Thread pool",
  startup: "Start-up",
};

export const titleOf = (report: string) => titles[report] ?? capitalised(report);

export const readReports = () => rowsOf<Report>("reports");

export const reportSummary = (name: string) =>
  readReports().find(({ report }) => report === name)?.summary;

/** A report's tables, its own first, and its remarks. One that ends in a colon titles a table. */
export function readParts(name: string) {
  type Listed = Record<"report", string> & Record<"remark" | "table", string | null>;
  const listed = rowsOf<Listed>("report_parts").filter(({ report }) => report === name);
  const further = listed.flatMap(({ table: part }, index) => {
    const heading = /^(.*?)(,.*)?:$/.exec(listed[index - 1]?.remark ?? "");
    return part ? [{ table: part, title: heading?.[1] ?? capitalised(table(part).noun) }] : [];
  });
  return {
    parts: [{ table: name, title: capitalised(table(name).noun) }, ...further],
    remarks: listed.flatMap(({ remark }) => (remark && !remark.endsWith(":") ? [remark] : [])),
  };
}

export const stackOfRow = (row: Row) => (row.stack ?? []) as unknown as Frame[];

export const hasStacks = ({ columns }: Table) => columns.some(({ name }) => name === "stack");

/** Whether a cell or a frame of the row has this name. */
export const mentions = (row: Row, name: Value) =>
  Object.values(row).includes(name) || stackOfRow(row).some((frame) => frame.name === name);

/** The rows of a table of stacks that agree with a row in every name that both have. */
export function stacksBehind(row: Row, stacks: Row[]) {
  const names = Object.keys(row).filter((name) => typeof row[name] === "string");
  const shared = names.filter((name) => name in (stacks.at(0) ?? {}));
  const methods = names.filter((name) => /^(method|thrower)$/.test(name) && !shared.includes(name));

  if (shared.length + methods.length === 0) return [];
  return stacks.filter(
    (each) =>
      shared.every((name) => each[name] === row[name]) &&
      methods.every((name) => mentions(each, row[name])),
  );
}

/** The amount by which the rows are ranked, the largest first, if there is one. */
export function rankingOf({ columns }: Table) {
  return columns.find(({ kind, hidden, cells }) => {
    const amounts = cells.map(Number);
    const isFalling = amounts.every((amount, index) => index === 0 || amount <= amounts[index - 1]);
    return (
      !hidden && /^(duration|bytes|count)$/.test(kind) && isFalling && amounts[0] !== amounts.at(-1)
    );
  });
}
