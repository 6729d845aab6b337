/** Events as the subject of a filter. Names mean what src/analysis/filter/probe_bind.c says. */
import { plain, time } from "../data/format";
import { rowsOf, type Value } from "../data/tables";
import { type Enumeration, type Field, timeUnitOf } from "../filter/compare";
import type { Subject } from "../filter/filter";
import type { EventList, EventRow } from "./eventRows";
import type { Kind, Trace } from "./trace";

type Reader = Field<EventRow>;

/** By kind, and by the field's name in lower case. */
function readEnumerations({ kinds }: Trace) {
  type Row = { kind: number; field: string; is_flags: boolean; names: string[]; values: string[] };
  const all = new Map<Kind, Map<string, Enumeration>>(kinds.map((kind) => [kind, new Map()]));
  for (const { kind, field, is_flags, names, values } of rowsOf<Row>("enumerations")) {
    const pairs = names.map((name, index) => [name.toLowerCase(), BigInt(values[index])] as const);
    all
      .get(kinds[kind])
      ?.set(field.toLowerCase(), { isFlags: is_flags, names, values: new Map(pairs) });
  }
  return all;
}

/** Follows A.B through records, and through each item of a list. A name may hold dots itself. */
function member(value: Value, path: string, ignoresCase: boolean): Value | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  if (Array.isArray(value)) {
    const items = value
      .map((item) => member(item, path, ignoresCase))
      .filter((item) => item !== undefined);
    return items.length > 0 ? items : undefined;
  }
  if (Object.hasOwn(value, path)) return value[path];
  if (!ignoresCase && !path.includes(".")) return undefined;
  for (const name in value) {
    if (path.length !== name.length && path[name.length] !== ".") continue;
    const start = path.slice(0, name.length);
    if (ignoresCase ? start.toLowerCase() !== name.toLowerCase() : start !== name) continue;
    const found =
      start === path ? value[name] : member(value[name], path.slice(name.length + 1), ignoresCase);
    if (found !== undefined) return found;
  }
  return undefined;
}

const event: Reader = { of: (row) => row.kind.event, ignoresCase: true };
const provider: Reader = { of: (row) => row.kind.provider, ignoresCase: true };
const timeMs: Reader = { of: (row) => row.time, unit: 1e6 };
const tid: Reader = { of: (row) => row.tid };

/** Those of `clrlens events`. */
const columns = new Map<string, Reader>([
  ["time_ms", timeMs],
  ["pid", { of: (row) => row.thread.process.pid }],
  ["tid", tid],
  ["provider", provider],
  ["event", event],
  ["id", { of: (row) => row.kind.id }],
]);

export function eventSubject(trace: Trace, list: EventList): Subject<EventRow> {
  const enumerations = readEnumerations(trace);
  /** The page's own titles, for a name that no event has. */
  const titles = new Map<string, Reader>([
    ...columns,
    ["time", timeMs],
    ["thread", tid],
    ...list.common
      .filter(({ name }) => /Process|Second|Method/.test(name))
      .map(({ name, of }) => [name.toLowerCase(), { of, ignoresCase: true }] as const),
  ]);
  const spelling = (name: string) =>
    list.fieldNames.find((each) => each.toLowerCase() === name.toLowerCase());

  function payloadField(name: string): Reader | undefined {
    const leaf = name.slice(name.lastIndexOf(".") + 1).toLowerCase();
    const of = ({ fields }: EventRow) => member(fields, name, true);
    const isKnown =
      spelling(name) ?? (name.includes(".") && list.rows.some((row) => of(row) !== undefined));
    if (!isKnown) return undefined;
    const enumerationOf = ({ kind }: EventRow) => enumerations.get(kind)?.get(leaf);
    return { of, enumerationOf, unit: timeUnitOf(spelling(name) ?? name) };
  }

  function field(name: string): Reader | undefined {
    const column = columns.get(name.replace(/^event\./, ""));
    if (column)
      return { ...column, of: (row) => member(row.fields, name, false) ?? column.of(row) };
    return (
      payloadField(name) ??
      payloadField(name.replace(/^fields\./, "")) ??
      titles.get(name.toLowerCase())
    );
  }

  function lines({ time: at, tid, kind, thread, fields }: EventRow) {
    let text = `${time(at)}\n${tid}\n${kind.provider}\n${kind.event}`;
    if (trace.processes.length > 1) text += `\n${thread.process.title}`;
    for (const name in fields) text += `\n${name}\n${plain(fields[name])}`;
    return text.toLowerCase();
  }

  return {
    rows: list.rows,
    field,
    names: [...list.common.map(({ name }) => name), ...list.fieldNames, ...columns.keys()],
    flags: new Set(list.fieldNames),
    textOf: (row) => (row.text ??= lines(row)),
  };
}
