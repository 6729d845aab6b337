import { useMemo } from "preact/hooks";
import { sumOf } from "../data/basics";
import { bytes, share, visible } from "../data/format";
import { hasTable, rowsOf } from "../data/tables";
import type { Finding } from "../findings/finding";
import type { Changes } from "../parts/address";
import { Meter, Search } from "../parts/controls";
import { type Column, Grid } from "../parts/Grid";
import { Link } from "../parts/Link";
import { useListing } from "../parts/listing";
import { numberColumn } from "../parts/numberColumn";
import { remarksOf } from "./process";

/** A line of what `clrlens memory` prints: at depth 0, "NAME: what it is". */
interface Line {
  depth: number;
  bytes: number;
  category: string;
}

interface Part {
  category: string;
  part: string;
  bytes: number;
}

const filterFor = (category?: string) => category && `category == ${category}`;

const toCategory = (category?: string): Changes => ({
  screen: "memory",
  "part.filter": filterFor(category),
  part: undefined,
});

/** The screens that divide a category further, with the tables that they need. */
const further: Partial<Record<string, { text: string; table: string; screen: string }>> = {
  "gc-used": { text: "By type", table: "types", screen: "types" },
  stacks: { text: "Threads", table: "threads_stacks", screen: "threads" },
};

const categoryByKind: Partial<Record<string, string>> = {
  "managed-leak": "gc-used",
  "gc-committed": "gc-free",
  "malloc-free": "malloc",
  "thread-leak": "stacks",
  "assembly-leak": "runtime",
};

export const memoryFindings = (): Finding[] =>
  rowsOf<Finding>("memory_findings").map((finding) => ({
    ...finding,
    links: [{ text: "Memory by owner", to: toCategory(categoryByKind[finding.kind]) }],
  }));

function Owner({ line, whole, filter }: { line: Line; whole: number; filter: string }) {
  const [name, meaning = ""] = visible(line.category).split(/: (.*)/s);
  const more = further[name];
  const isChosen = filter === filterFor(name);
  return (
    <li aria-current={isChosen}>
      <Link to={toCategory(isChosen ? undefined : name)}>{name}</Link>
      <span class="number">
        <b>{bytes(line.bytes)}</b> {share(line.bytes, whole)}
      </span>
      <Meter part={line.bytes} whole={whole} />
      <p>
        {meaning}
        {more && hasTable(more.table) && <Link to={{ screen: more.screen }}>{more.text}</Link>}
      </p>
    </li>
  );
}

/** What `clrlens memory` shows, beside its --parts. */
export function Memory() {
  const owners = rowsOf<Line>("memory_memory").filter((line) => line.depth === 0);
  const parts = useMemo(
    () => rowsOf<Part>("memory_memory_parts").sort((a, b) => b.bytes - a.bytes),
    [],
  );
  const [headline, ...remarks] = remarksOf("memory");
  const whole = sumOf(owners, (line) => line.bytes);
  const columns: Column<Part>[] = [
    { title: "Category", key: (row) => row.category, width: 104 },
    { title: "Part", key: (row) => visible(row.part) },
    numberColumn("Size", (row) => row.bytes, bytes, parts.at(0)?.bytes),
  ];
  const { rows, search, grid } = useListing("part", parts, columns);

  return (
    <div class="split">
      <section class="details owners" aria-label="Owners" tabIndex={0}>
        <h2>{headline}</h2>
        <ul>
          {owners.map((line) => (
            <Owner key={line.category} line={line} whole={whole} filter={search.value} />
          ))}
        </ul>
        <p class="quiet">{remarks.join(" ")}</p>
      </section>
      <div class="pane">
        <div class="toolbar">
          <Search label="Search parts" {...search} />
          <p role="status">{bytes(sumOf(rows, (row) => row.bytes))} in these parts</p>
        </div>
        <Grid label="Parts" {...grid} order={{ title: "Size", isDescending: true }} />
      </div>
    </div>
  );
}
