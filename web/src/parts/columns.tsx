/** Columns for a <Grid>. */
import { capitalised, cell, plain } from "../data/format";
import type { Table, Value } from "../data/tables";
import { TypeName } from "./chains";
import { FittedName } from "./FittedName";
import type { Column } from "./Grid";
import { widestOf } from "./measure";

const PADDING = 17;
const WIDEST_MINIMUM = 260;

export const columnTitle = (name: string) =>
  capitalised(
    name
      .replace(/_(ms|bytes)$/, "")
      .replace("_percent", " %")
      .replaceAll("_", " "),
  );

/** For these cells, and for the title with the arrow of an order. */
export const widthFor = (title: string, texts: string[]) =>
  PADDING + Math.max(widestOf(texts), Math.ceil(0.93 * widestOf([`${title} ↓`], 600)));

function nameShower(column: string) {
  if (column.endsWith("type")) return (name: string) => <FittedName name={name} />;
  if (!/method|place|thrower|catcher|caller|creator|trigger/.test(column)) return undefined;
  return (name: string) => <TypeName name={name} isMethod />;
}

/** Those that a command shows of its table. Its texts share the room that its numbers leave. */
export function tableColumns<Row = Record<string, Value>>({ columns }: Table) {
  const shown = columns.filter(({ hidden, kind }) => !hidden && !/stack|path/.test(kind));
  return shown.map(({ name, kind, cells }): Column<Row> => {
    const isAmbiguous = shown.some(
      (other) => other.name !== name && columnTitle(other.name) === columnTitle(name),
    );
    const title = isAmbiguous
      ? capitalised(name.replaceAll("_", " "))
      : kind === "time"
        ? `${columnTitle(name)} (ms)`
        : columnTitle(name);
    const valueOf = (row: Row) => (row as Record<string, Value>)[name];
    const text = (row: Row) => cell(kind, valueOf(row));
    const width = widthFor(
      title,
      cells.map((each) => cell(kind, each)),
    );
    const showName = nameShower(name);

    if (kind !== "text") {
      const key = (row: Row) => (valueOf(row) === null ? "" : Number(valueOf(row)));
      return { title, key, text, width, isNumber: true, isTime: /duration|time/.test(kind) };
    }
    return {
      title,
      key: (row) => plain(valueOf(row)),
      show: showName && ((row) => showName(text(row))),
      minWidth: Math.min(width, WIDEST_MINIMUM),
      stretch: Math.min(width, 600),
    };
  });
}
