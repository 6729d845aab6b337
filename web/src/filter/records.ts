/** Rows of a table as the subject of a filter. */
import { shortType } from "../data/names";
import type { Value } from "../data/tables";
import { type Field, timeUnitOf } from "./compare";
import type { Subject } from "./filter";

/** What a filter needs of a column that is shown. */
export interface Searchable<Row> {
  title: string;
  key: (row: Row) => number | string;
  /** What the cell reads, if that is not its key. */
  text?: (row: Row) => string;
  /** Then an empty key is a number that is not known. */
  isNumber?: boolean;
  /** Its key is in milliseconds, so that a filter may say 5ms or 2s. */
  isTime?: boolean;
}

/** "Δ Size" is typed DeltaSize, and "Held by" HeldBy or held_by. */
const typedTitle = (title: string) =>
  title
    .replace(/ \(.*/, "")
    .replace("Δ", "delta")
    .replace("%", "percent")
    .replace(/(?:^|\W+)(\w?)/g, (_, letter: string) => letter.toUpperCase());

const folded = (name: string) => name.toLowerCase().replace(/[\s_]/g, "");

/** A narrow cell shows a generic type without its namespaces, and people type what they see. */
const spellings = (key: number | string) =>
  typeof key === "string" && key.includes("<") ? [key, shortType(key.slice(0, 1000))] : [key];

/** A field is a column by its title, or a member of the row by the name that its command has. */
export function recordSubject<Row>(rows: Row[], columns: Searchable<Row>[]): Subject<Row> {
  const fields = new Map<string, Field<Row>>();
  const texts = new Map<Row, string>();
  const members = Object.entries(rows.at(0) ?? {})
    .filter(([, value]) => value === null || !/object|function/.test(typeof value))
    .map(([name]) => name);

  for (const { title, key, isNumber, isTime } of columns) {
    const of = (row: Row) => (isNumber && key(row) === "" ? null : key(row));
    fields.set(folded(typedTitle(title)), { of, unit: isTime ? 1e6 : undefined });
  }
  for (const name of members) {
    const of = (row: Row) => (row as Record<string, Value>)[name];
    if (!fields.has(folded(name))) fields.set(folded(name), { of, unit: timeUnitOf(name) });
  }
  const titles = columns.map(({ title }) => typedTitle(title));
  const lines = (row: Row) =>
    columns.flatMap(({ key, text }) => [...(text ? [text(row)] : []), ...spellings(key(row))]);

  return {
    rows,
    field: (name) => fields.get(folded(name)),
    names: [...titles, ...members.filter((name) => !titles.map(folded).includes(folded(name)))],
    textOf(row) {
      const text = texts.get(row) ?? lines(row).join("\n").toLowerCase();
      texts.set(row, text);
      return text;
    },
  };
}
