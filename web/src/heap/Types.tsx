import { sumOf } from "../data/basics";
import { bytes, count, counted, visible } from "../data/format";
import { table } from "../data/tables";
import { useParam } from "../parts/address";
import { TypeName } from "../parts/chains";
import { Search } from "../parts/controls";
import { type Column, Grid } from "../parts/Grid";
import { useListing } from "../parts/listing";
import { numberColumn } from "../parts/numberColumn";
import { type Tab, Tabs } from "../parts/Tabs";
import { Objects, objectsOf } from "./Contents";
import type { Heap, HeapType } from "./heap";
import { Elsewhere, typeColumn } from "./links";
import { Neighbours } from "./Neighbours";
import { RootPaths } from "./RootPaths";

function Details({ heap, type }: { heap: Heap; type: HeapType }) {
  const [wanted, show] = useParam("type.show");
  const { referrers, referents } = heap.neighboursOf(type);
  const objects = objectsOf(type.type);
  const tabs: Tab[] = [
    { id: "paths", title: "Paths", content: <RootPaths heap={heap} type={type} /> },
    {
      id: "referrers",
      title: `Referred to by ${count(referrers.length)}`,
      content: <Neighbours heap={heap} all={referrers} none="Nothing refers to these objects." />,
    },
    {
      id: "referents",
      title: `Refers to ${count(referents.length)}`,
      content: <Neighbours heap={heap} all={referents} none="These objects refer to nothing." />,
    },
  ];
  if (objects.length > 0)
    tabs.push({ id: "contents", title: "Contents", content: <Objects objects={objects} /> });
  const current = tabs.find((tab) => tab.id === wanted) ?? tabs[0];

  return (
    <aside class="details wide" aria-label="Chosen type" tabIndex={0}>
      <h2>
        <TypeName name={type.type} />
      </h2>
      <p class="quiet">
        {counted(type.count, "object")} of {bytes(type.bytes)}, retaining{" "}
        {bytes(type.retained_bytes)}
        {type.module && ` · ${visible(type.module)}`}
      </p>
      <Elsewhere heap={heap} type={type.type} from="Types" />
      <Tabs label="About the type" tabs={tabs} current={current.id} onChange={show} />
      {current.content}
    </aside>
  );
}

export function Types({ heap }: { heap: Heap }) {
  const columns: Column<HeapType>[] = [
    typeColumn,
    numberColumn("Objects", (row) => row.count, count),
    numberColumn("Size", (row) => row.bytes, bytes),
    numberColumn("Retained", (row) => row.retained_bytes, bytes, heap.latest.bytes),
  ];
  const { rows, chosen, search, grid } = useListing("type", heap.types, columns, (row) => row.type);
  const sum = (name: "count" | "bytes") => sumOf(rows, (row) => row[name]);
  // Every tool counts these among a dump's objects.
  const others = table("types").total > rows.length ? 0 : heap.latest.objects - sum("count");

  return (
    <div class="split">
      <div class="pane">
        <div class="toolbar wrapping">
          <Search label="Search types" {...search} />
          <p role="status">
            {counted(rows.length, "type")} · {counted(sum("count"), "object")} ·{" "}
            {bytes(sum("bytes"))}
            {rows === heap.types && others > 0 && `, besides ${count(others)} entries for roots`}
          </p>
        </div>
        <Grid label="Types" {...grid} order={{ title: "Retained", isDescending: true }} />
      </div>
      {chosen && <Details key={chosen.type} heap={heap} type={chosen} />}
    </div>
  );
}
