import { Meter } from "./controls";
import type { Column } from "./Grid";

/** With a `whole`, each number has a bar for its share of that. Null is an empty cell. */
export function numberColumn<Row>(
  title: string,
  valueOf: (row: Row) => number | null,
  format: (number: number) => string,
  whole?: number,
): Column<Row> {
  const text = (row: Row) => {
    const value = valueOf(row);
    return value === null ? "" : format(value);
  };
  const show = (row: Row) => (
    <>
      {whole !== undefined && <Meter part={valueOf(row) ?? 0} whole={whole} />}
      <span>{text(row)}</span>
    </>
  );
  const width = whole === undefined ? Math.max(92, 40 + 7 * title.length) : 160;
  return { title, key: (row) => valueOf(row) ?? "", text, show, isNumber: true, width };
}
