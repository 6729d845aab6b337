/** What the page knows of a heap: see src/analysis/viewer/heap_summary.c. */
import { rowsOf } from "../data/tables";
import { readTree, stackOf } from "../data/tree";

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

export type Heap = ReturnType<typeof readHeap>;

export function readHeap() {
  const dumps = rowsOf<Dump>("heaps");
  const types = rowsOf<HeapType>("types");
  const paths = rowsOf<Record<"type" | "count" | "bytes" | "step", number>>("paths");
  const steps = readTree("steps");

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
          steps: stackOf(steps, path.step)
            .map((step) => step.name)
            .reverse(),
        })),
  };
}
