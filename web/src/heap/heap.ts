/** What the page knows of a heap: see src/analysis/viewer/heap_summary.c. */
import { append } from "../data/basics";
import { columnsOf, rowsOf } from "../data/tables";
import type { Frame } from "../data/tree";
import { readRetention } from "./retention";

interface Dump {
  file: string;
  process: string | null;
  pid: number | null;
  date: string | null;
  objects: number;
  bytes: number;
}

export interface HeapType {
  type: string;
  module: string;
  count: number;
  bytes: number;
  retained_bytes: number;
  owner: Frame["owner"];
}

/** One step of a path: its text, and the full name of the type that it stands for, if any. */
export type Step = string | [text: string, type: string];

export const textOf = (step: Step) => (typeof step === "string" ? step : step[0]);

/** All references from one type or root to one type. `step` is the end that was not asked for. */
export interface Neighbour {
  step: Step;
  count: number;
  fields: string;
}

type PathRow = Record<"type" | "count" | "bytes" | "step" | "full_step", number>;

interface ReferenceRow {
  source: number | null;
  root: string | null;
  target: number;
  count: number;
  fields: string;
}

function once<Result>(make: () => Result) {
  let result: Result | undefined;
  return () => (result ??= make());
}

function readPaths(types: HeapType[]) {
  const steps = columnsOf<{ parent: number | null; text: number; type: number | null }>("steps");
  const texts = columnsOf<{ text: string }>("step_texts").text;
  const byType = new Map<HeapType, PathRow[]>();
  for (const row of rowsOf<PathRow>("paths")) append(byType, types[row.type], row);

  function pathTo(last: number) {
    const path: Step[] = [];
    for (let at: number | null = last; at !== null; at = steps.parent[at]) {
      const [text, type] = [texts[steps.text[at]], steps.type[at]];
      path.unshift(type === null ? text : [text, texts[type]]);
    }
    return path;
  }
  return (type: HeapType, isFull: boolean) =>
    (byType.get(type) ?? []).map((row) => ({
      ...row,
      steps: pathTo(isFull ? row.full_step : row.step),
    }));
}

function readNeighbours(types: HeapType[]) {
  const referrers = new Map<HeapType, Neighbour[]>();
  const referents = new Map<HeapType, Neighbour[]>();
  const stepOf = ({ type }: HeapType): Step => [type, type];

  for (const { source, root, target, count, fields } of rowsOf<ReferenceRow>("references")) {
    const step = source === null ? (root ?? "") : stepOf(types[source]);
    append(referrers, types[target], { step, count, fields });
    if (source !== null)
      append(referents, types[source], { step: stepOf(types[target]), count, fields });
  }
  return (type: HeapType) => ({
    referrers: referrers.get(type) ?? [],
    referents: referents.get(type) ?? [],
  });
}

export type Heap = ReturnType<typeof readHeap>;

export function readHeap() {
  const dumps = rowsOf<Dump>("heaps");
  const types = rowsOf<HeapType>("types");
  const byName = new Map(types.map((row) => [row.type, row]));
  const paths = once(() => readPaths(types));
  const neighbours = once(() => readNeighbours(types));

  return {
    dumps,
    latest: dumps[dumps.length - 1],
    types,
    typeNamed: (name?: string | null) => byName.get(name ?? ""),
    pathsOf: (type: HeapType, isFull: boolean) => paths()(type, isFull),
    neighboursOf: (type: HeapType) => neighbours()(type),
    retention: once(readRetention),
  };
}
