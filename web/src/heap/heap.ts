/** What the page knows of a heap: see src/analysis/viewer/heap_summary.c. */
import { columnsOf, rowsOf } from "../data/tables";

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
}

/** One step of a path: its text, and the full name of the type that it stands for, if any. */
export type Step = string | [text: string, type: string];

export const textOf = (step: Step) => (typeof step === "string" ? step : step[0]);

function readSteps() {
  const steps = columnsOf<{ parent: number | null; text: number; type: number | null }>("steps");
  const texts = columnsOf<{ text: string }>("step_texts").text;
  return (last: number) => {
    const path: Step[] = [];
    for (let at: number | null = last; at !== null; at = steps.parent[at]) {
      const [text, type] = [texts[steps.text[at]], steps.type[at]];
      path.unshift(type === null ? text : [text, texts[type]]);
    }
    return path;
  };
}

export type Heap = ReturnType<typeof readHeap>;

export function readHeap() {
  const dumps = rowsOf<Dump>("heaps");
  const types = rowsOf<HeapType>("types");
  const paths = rowsOf<Record<"type" | "count" | "bytes" | "step", number>>("paths");
  const pathTo = readSteps();

  return {
    dumps,
    latest: dumps[dumps.length - 1],
    types,
    typeNamed: (name?: string | null) => types.find((row) => row.type === name),
    pathsOf: (type: HeapType) =>
      paths
        .filter((path) => types[path.type] === type)
        .map((path) => ({
          ...path,
          steps: pathTo(path.step).map(textOf),
        })),
  };
}
