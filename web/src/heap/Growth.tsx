import { useMemo, useState } from "preact/hooks";
import { largestOf } from "../data/basics";
import { bytes, count, signed } from "../data/format";
import { rowsOf } from "../data/tables";
import { Path, TypeName } from "../parts/chains";
import { type Column, Grid } from "../parts/Grid";
import { type Heap, type Step, textOf } from "./heap";
import { RootPaths } from "./RootPaths";
import { numberColumn, typeColumn, useTypeSearch } from "./columns";

interface Change {
  type: string;
  count: number;
  bytes: number;
  count_delta: number;
  bytes_delta: number;
  owner_path: Step[];
  path_count_delta: number;
  path_bytes_delta: number;
}

const moreBytes = (delta: number) => signed(delta, bytes);
const moreObjects = (delta: number) => signed(delta, count);

function Details({ heap, change }: { heap: Heap; change: Change }) {
  const type = heap.typeNamed(change.type);
  return (
    <aside class="details" aria-label="Chosen type" tabIndex={0}>
      <h2>
        <TypeName name={change.type} />
      </h2>
      <p class="quiet">
        From {count(change.count - change.count_delta)} objects to {count(change.count)}, and from{" "}
        {bytes(change.bytes - change.bytes_delta)} to {bytes(change.bytes)}
      </p>
      {change.owner_path.length > 0 && (
        <>
          <h3>Where it grew most</h3>
          <section class="route">
            <p>
              <b>{moreBytes(change.path_bytes_delta)}</b> {moreObjects(change.path_count_delta)}{" "}
              objects
            </p>
            <Path steps={change.owner_path.map(textOf)} />
          </section>
        </>
      )}
      {type && <RootPaths heap={heap} type={type} />}
    </aside>
  );
}

export function Growth({ heap }: { heap: Heap }) {
  const changes = useMemo(() => rowsOf<Change>("growth"), []);
  const { rows, box } = useTypeSearch(changes);
  const [chosen, setChosen] = useState(changes.at(0));
  const [before, after] = heap.dumps;
  const largest = largestOf(changes, (row) => Math.abs(row.bytes_delta));
  const columns: Column<Change>[] = [
    typeColumn,
    numberColumn("Size now", (row) => row.bytes, bytes),
    numberColumn("Δ Objects", (row) => row.count_delta, moreObjects),
    numberColumn("Δ Size", (row) => row.bytes_delta, moreBytes, largest),
  ];

  if (!chosen) return <p class="empty">No type changed from one dump to the other.</p>;
  return (
    <div class="split">
      <div class="pane">
        <div class="toolbar">
          {box}
          <p role="status">
            The heap went from {bytes(before.bytes)} to {bytes(after.bytes)}:{" "}
            <b>{moreBytes(after.bytes - before.bytes)}</b>,{" "}
            {moreObjects(after.objects - before.objects)} objects
          </p>
        </div>
        <Grid
          label="Growth"
          columns={columns}
          rows={rows}
          order={{ title: "Δ Size", isDescending: true }}
          chosen={chosen}
          onChoose={setChosen}
        />
      </div>
      <Details key={chosen.type} heap={heap} change={chosen} />
    </div>
  );
}
