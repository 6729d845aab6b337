/** Columns for a <Grid>. */
import { largestOf } from "../data/basics";
import { capitalised, cell, plain } from "../data/format";
import type { Table, Value } from "../data/tables";
import { TypeName } from "./chains";
import type { Column } from "./Grid";

const LETTER_WIDTH = 7.4;
const PADDING = 28;
const WIDEST_MINIMUM = 260;

export const columnTitle = (name: string) =>
  capitalised(
    name
      .replace(/_(ms|bytes)$/, "")
      .replace("_percent", " %")
      .replaceAll("_", " "),
  );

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
    const letters = Math.max(
      title.length + 1,
      largestOf(cells, (each) => cell(kind, each).length),
    );
    const width = Math.ceil(PADDING + LETTER_WIDTH * letters);

    if (kind !== "text") {
      const key = (row: Row) => (valueOf(row) === null ? "" : Number(valueOf(row)));
      return { title, key, text, width, isNumber: true, isTime: /duration|time/.test(kind) };
    }
    return {
      title,
      key: (row) => plain(valueOf(row)),
      show: /type|method|place|thrower|catcher|caller|creator|trigger/.test(name)
        ? (row) => <TypeName name={text(row)} isMethod={!name.includes("type")} />
        : undefined,
      minWidth: Math.min(width, WIDEST_MINIMUM),
      stretch: Math.min(letters, 80),
    };
  });
}
