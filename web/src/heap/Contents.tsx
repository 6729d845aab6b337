/** What objects hold. Only a page that was made with --values has it. */
import { useMemo } from "preact/hooks";
import { bytes, count, counted, plain, visible } from "../data/format";
import { hasTable, rowsOf, table, type Value } from "../data/tables";
import { TypeName } from "../parts/chains";
import { Search } from "../parts/controls";
import { type Column, Grid } from "../parts/Grid";
import { useListing } from "../parts/listing";
import { numberColumn } from "../parts/numberColumn";

interface HeapObject {
  address: string;
  type: string;
  fields: Value;
}

interface Repeated {
  value: string;
  holder: string | null;
  count: number;
  wasted_bytes: number;
}

export const objectsOf = (type: string) =>
  hasTable("objects") ? rowsOf<HeapObject>("objects").filter((row) => row.type === type) : [];

const isNested = (value: Value) => typeof value === "object" && value !== null;

function Fields({ value }: { value: Value }) {
  if (typeof value !== "object" || value === null) return <>{plain(value ?? "null")}</>;
  if (Object.keys(value).length === 0 || (Array.isArray(value) && !value.some(isNested)))
    return <>{plain(value)}</>;
  return (
    <ul class="fields">
      {Object.entries(value).map(([name, field]) => (
        <li key={name}>
          <i>{visible(name)}:</i> <Fields value={field} />
        </li>
      ))}
    </ul>
  );
}

export function Objects({ objects }: { objects: HeapObject[] }) {
  return (
    <>
      <p class="lead quiet">The first few objects. 'clrlens heap show' gives any other.</p>
      {objects.map(({ address, fields }) => (
        <section key={address} class="route">
          <p>{address}</p>
          <Fields value={fields} />
        </section>
      ))}
    </>
  );
}

export function Strings() {
  const all = useMemo(() => rowsOf<Repeated>("strings"), []);
  const { total } = table("strings");
  const columns: Column<Repeated>[] = [
    { title: "Value", key: (row) => visible(row.value), stretch: 3 },
    {
      title: "Most are in",
      key: (row) => row.holder ?? "",
      show: (row) => <TypeName name={row.holder ?? ""} />,
      stretch: 2,
    },
    numberColumn("Copies", (row) => row.count, count),
    numberColumn("Wasted", (row) => row.wasted_bytes, bytes, all.at(0)?.wasted_bytes),
  ];
  const { search, grid } = useListing("string", all, columns);

  if (total === 0) return <p class="empty">No string is in the heap more than once.</p>;
  return (
    <div class="pane">
      <div class="toolbar">
        <Search label="Search strings" {...search} />
        <p role="status">
          {counted(total, "string is", "strings are")} in the heap more than once.
          {total > all.length && ` The page has the ${count(all.length)} that waste most.`}
        </p>
      </div>
      <Grid label="Strings" {...grid} order={{ title: "Wasted", isDescending: true }} />
    </div>
  );
}
