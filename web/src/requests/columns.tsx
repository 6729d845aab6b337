/** What the tables of requests have in common. */
import { duration } from "../data/format";
import type { Column } from "../parts/Grid";
import { numberColumn } from "../parts/numberColumn";
import { Place } from "../parts/Place";

export const timeColumn = <Row,>(
  title: string,
  valueOf: (row: Row) => number | null,
  whole?: number,
): Column<Row> => ({ ...numberColumn(title, valueOf, duration, whole), isTime: true });

export const placeColumn: Column<{ place: string | null }> = {
  title: "Place",
  key: (row) => row.place ?? "",
  show: (row) => <Place text={row.place ?? ""} />,
  stretch: 3,
};

/** A state in the colour of its kind: running, awaiting, or else blocked. */
export function State({ name }: { name: string }) {
  return (
    <span class={`swatch ${/^(running|awaiting)$/.test(name) ? name : "blocked"}`}>{name}</span>
  );
}
