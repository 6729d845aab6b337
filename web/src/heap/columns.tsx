/** What the tables of the heap's views have in common. */
import { useMemo, useState } from "preact/hooks";
import { matcher } from "../data/names";
import { TypeName } from "../parts/chains";
import { Meter, Search } from "../parts/controls";
import type { Column } from "../parts/Grid";

export const typeColumn: Column<{ type: string }> = {
  title: "Type",
  key: (row) => row.type,
  show: (row) => <TypeName name={row.type} />,
};

export function numberColumn<Row>(
  title: string,
  key: (row: Row) => number,
  format: (number: number) => string,
  whole?: number,
): Column<Row> {
  const show = (row: Row) => (
    <>
      {whole !== undefined && <Meter part={key(row)} whole={whole} />}
      <span>{format(key(row))}</span>
    </>
  );
  return { title, key, show, isNumber: true, width: whole === undefined ? 104 : 170 };
}

export function useTypeSearch<Row extends { type: string }>(all: Row[]) {
  const [search, setSearch] = useState("");
  const rows = useMemo(() => {
    const matches = matcher(search);
    return all.filter((row) => matches(row.type));
  }, [all, search]);
  const box = <Search label="Search types" value={search} onChange={setSearch} />;
  return { rows, box, clear: () => setSearch("") };
}
