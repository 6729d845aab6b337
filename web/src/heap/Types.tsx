import { useEffect } from "preact/hooks";
import { sumOf } from "../data/basics";
import { bytes, count, counted, visible } from "../data/format";
import { TypeName } from "../parts/chains";
import { type Column, Grid } from "../parts/Grid";
import { numberColumn, typeColumn, useTypeSearch } from "./columns";
import type { Heap, HeapType } from "./heap";
import { RootPaths } from "./RootPaths";

interface Props {
  heap: Heap;
  chosen?: string;
  onChoose: (name: string) => void;
}

export function Types({ heap, chosen, onChoose }: Props) {
  const { rows, box, clear } = useTypeSearch(heap.types);
  const type = heap.typeNamed(chosen);
  const sum = (name: "count" | "bytes") => sumOf(rows, (row) => row[name]);
  const columns: Column<HeapType>[] = [
    typeColumn,
    numberColumn("Objects", (row) => row.count, count),
    numberColumn("Size", (row) => row.bytes, bytes),
    numberColumn("Retained", (row) => row.retained_bytes, bytes, heap.latest.bytes),
  ];

  // Another view may choose a type that the search hides.
  useEffect(() => {
    if (type && !rows.includes(type)) clear();
  }, [type]);

  return (
    <div class="split">
      <div class="pane">
        <div class="toolbar">
          {box}
          <p role="status">
            {counted(rows.length, "type")} · {counted(sum("count"), "object")} ·{" "}
            {bytes(sum("bytes"))}
          </p>
        </div>
        <Grid
          label="Types"
          columns={columns}
          rows={rows}
          order={{ title: "Retained", isDescending: true }}
          chosen={type}
          onChoose={(row) => onChoose(row.type)}
        />
      </div>
      {type && (
        <aside key={type.type} class="details" aria-label="Chosen type" tabIndex={0}>
          <h2>
            <TypeName name={type.type} />
          </h2>
          <p class="quiet">
            {counted(type.count, "object")} of {bytes(type.bytes)}, retaining{" "}
            {bytes(type.retained_bytes)}
            {type.module && ` · ${visible(type.module)}`}
          </p>
          <RootPaths heap={heap} type={type} />
        </aside>
      )}
    </div>
  );
}
