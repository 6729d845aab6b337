import { useMemo } from "preact/hooks";
import { largestOf } from "../data/basics";
import { bytes, count, signed } from "../data/format";
import { rowsOf } from "../data/tables";
import { TypeName } from "../parts/chains";
import { Search } from "../parts/controls";
import { type Column, Grid } from "../parts/Grid";
import { useListing } from "../parts/listing";
import { numberColumn } from "../parts/numberColumn";
import type { Heap, Step } from "./heap";
import { Elsewhere, LinkedPath, typeColumn } from "./links";
import { RootPaths } from "./RootPaths";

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
    <aside class="details wide" aria-label="Chosen type" tabIndex={0}>
      <h2>
        <TypeName name={change.type} />
      </h2>
      <p class="quiet">
        From {count(change.count - change.count_delta)} objects to {count(change.count)}, and from{" "}
        {bytes(change.bytes - change.bytes_delta)} to {bytes(change.bytes)}
      </p>
      <Elsewhere heap={heap} type={change.type} from="Growth" />
      {change.owner_path.length > 0 && (
        <>
          <h3>Where it grew most</h3>
          <section class="route">
            <p>
              <b>{moreBytes(change.path_bytes_delta)}</b> {moreObjects(change.path_count_delta)}{" "}
              objects
            </p>
            <LinkedPath heap={heap} steps={change.owner_path} />
          </section>
        </>
      )}
      {type && <h3>Paths in the later heap</h3>}
      {type && <RootPaths heap={heap} type={type} />}
    </aside>
  );
}

export function Growth({ heap }: { heap: Heap }) {
  const changes = useMemo(() => rowsOf<Change>("growth"), []);
  const [before, after] = heap.dumps;
  const largest = largestOf(changes, (row) => Math.abs(row.bytes_delta));
  const columns: Column<Change>[] = [
    typeColumn,
    numberColumn("Size now", (row) => row.bytes, bytes),
    numberColumn("Δ Objects", (row) => row.count_delta, moreObjects),
    numberColumn("Δ Size", (row) => row.bytes_delta, moreBytes, largest),
  ];
  const { chosen, search, grid } = useListing("growth", changes, columns, (row) => row.type);

  if (changes.length === 0) return <p class="empty">No type changed from one dump to the other.</p>;
  return (
    <div class="split">
      <div class="pane">
        <div class="toolbar wrapping">
          <Search label="Search types" {...search} />
          <p role="status">
            The heap went from {bytes(before.bytes)} to {bytes(after.bytes)}:{" "}
            <b>{moreBytes(after.bytes - before.bytes)}</b>,{" "}
            {moreObjects(after.objects - before.objects)} objects
          </p>
        </div>
        <Grid label="Growth" {...grid} order={{ title: "Δ Size", isDescending: true }} />
      </div>
      {chosen && <Details key={chosen.type} heap={heap} change={chosen} />}
    </div>
  );
}
