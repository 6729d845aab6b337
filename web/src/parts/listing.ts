/** What the address holds of a table NAME: the chosen row in NAME, and NAME.filter and NAME.sort. */
import { useMemo } from "preact/hooks";
import { createFilter, type Subject } from "../filter/filter";
import { recordSubject } from "../filter/records";
import { type Changes, type Pace, useParam } from "./address";
import type { Column } from "./Grid";

/** For a link to a row, which no filter may then hide. */
export const toRow = (name: string, id: string): Changes => ({
  [name]: id,
  [`${name}.filter`]: undefined,
});

/** `search` is for a <Search>. */
export function useFilter<Row>(name: string, subject: Subject<Row>) {
  const [value, setValue] = useParam(`${name}.filter`);
  const filter = useMemo(() => createFilter(value, subject), [value, subject]);
  const onChange = (text: string) => setValue(text, "gradual");
  return { passes: filter?.passes, search: { value, onChange, problem: filter?.problem } };
}

/** Only a listed row is ever chosen. The address keeps one that is hidden, until it is back. */
export function useChoice<Row>(name: string, rows: Row[], idOf: (row: Row) => string) {
  const [id, setId] = useParam(name);
  const chosen = useMemo(() => (id ? rows.find((row) => idOf(row) === id) : undefined), [rows, id]);
  const onChoose = (row: Row | undefined, pace?: Pace) =>
    setId(row === undefined ? undefined : idOf(row), pace);
  return { chosen, onChoose };
}

/**
 * A table with a filter over all its columns, and a chosen row, which is the first until another
 * is. `grid` is for a <Grid>. Without `idOf`, a row is known by its place in `all`.
 */
export function useListing<Row>(
  name: string,
  all: Row[],
  columns: Column<Row>[],
  idOf?: (row: Row) => string,
) {
  const titles = columns.map((column) => column.title).join();
  const subject = useMemo(() => recordSubject(all, columns), [all, titles]);
  const { passes, search } = useFilter(name, subject);
  const rows = useMemo(() => (passes ? all.filter(passes) : all), [all, passes]);
  const places = useMemo(() => new Map(idOf ? [] : all.map((row, at) => [row, at + 1])), [all]);
  const choice = useChoice(name, rows, idOf ?? ((row) => String(places.get(row))));
  const chosen = choice.chosen ?? rows.at(0);

  return { rows, chosen, search, grid: { name, columns, rows, chosen, onChoose: choice.onChoose } };
}
