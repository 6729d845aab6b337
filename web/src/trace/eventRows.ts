/** The events that the page lists, and the counts of all: see src/analysis/viewer/event_summary.c. */
import { plain, visible } from "../data/format";
import { columnsOf, type Value } from "../data/tables";
import { readTree, ROOT, type Tree } from "../data/tree";
import { includes } from "./range";
import { isWithin, type Kind, type Scope, type Thread, type Trace, tracksOf } from "./trace";

/** So many events of one kind, in one lane. */
export interface EventCount {
  kind: Kind;
  thread: Thread;
  weight: number;
}

/** An event, which stands for `weight` of them if its kind is sampled. */
export interface EventRow extends EventCount {
  time: number;
  tid: number;
  /** Its place in the order of time, from 1. */
  number: number;
  stack: number;
  fields: Record<string, Value>;
  /** All of it in lower case, once it has been searched. */
  text?: string;
}

export interface EventList {
  rows: EventRow[];
  stacks: Tree;
  common: Property[];
  fieldNames: string[];
}

/** What events can be grouped by. The page counts all events by those with `ofCount`. */
export interface Property {
  name: string;
  of: (row: EventRow) => string | undefined;
  ofCount?: (each: EventCount) => string;
}

export function readEvents(trace: Trace): EventList {
  type Numbers = Record<"time_ms" | "kind" | "lane" | "tid" | "weight" | "stack", number>;
  const events = columnsOf<Numbers & Pick<EventRow, "fields">>("events");
  const rows = events.time_ms.map((time, index) => ({
    time,
    number: 0,
    kind: trace.kinds[events.kind[index]],
    thread: trace.threads[events.lane[index]],
    tid: events.tid[index],
    weight: events.weight[index],
    stack: events.stack[index],
    fields: events.fields[index],
  }));
  const stacks = readTree("event_stacks");
  rows.sort((a, b) => a.time - b.time).forEach((row, index) => (row.number = index + 1));
  return {
    rows,
    stacks,
    common: commonProperties(stacks),
    fieldNames: fieldNamesOf(rows).sort((a, b) => a.localeCompare(b)),
  };
}

export const rowsIn = (trace: Trace, { rows }: EventList, { range, owner }: Scope) =>
  rows.filter((row) => includes(trace.axis, range, row.time) && isWithin(row.thread, owner));

export const countsIn = (trace: Trace, { range, owner }: Scope): EventCount[] =>
  tracksOf(owner ?? trace.everything, "events")
    .map((track) => ({
      kind: trace.kinds[track.member],
      thread: trace.threads[track.lane],
      weight: trace.tracks.weight(track, range),
    }))
    .filter((each) => each.weight > 0);

export const fieldOf = ({ fields }: EventRow, name: string) =>
  Object.hasOwn(fields, name) ? plain(fields[name]) : undefined;

const countable = (name: string, of: (each: EventCount) => string) => ({ name, of, ofCount: of });

const commonProperties = (stacks: Tree): Property[] => [
  countable("Event", ({ kind }) => visible(kind.event)),
  countable("Provider", ({ kind }) => visible(kind.provider)),
  countable("Process", ({ thread }) => thread.process.title),
  countable("Thread", ({ thread }) => String(thread.tid ?? thread.title)),
  { name: "Second", of: (row) => String(Math.floor(row.time / 1000)) },
  {
    name: "Method",
    of: ({ stack }) => (stack === ROOT ? undefined : stacks.frames[stacks.frame[stack]].name),
  },
];

/** The fields that any of these events has. Events of one kind nearly always have the same. */
export function fieldNamesOf(rows: EventRow[]) {
  const names = new Set<string>();
  for (const row of rows) for (const name in row.fields) names.add(name);
  return [...names];
}

/** A field that is called like a common property is `fields.NAME`, as in a filter. */
export const propertiesOf = ({ common }: EventList, fieldNames: string[]): Property[] => [
  ...common,
  ...fieldNames.map((name) => ({
    name: common.some((each) => each.name === name) ? `fields.${name}` : name,
    of: (row: EventRow) => fieldOf(row, name),
  })),
];
