import { useMemo } from "preact/hooks";
import { sumOf } from "../data/basics";
import { bytes, count, visible } from "../data/format";
import { shortMethod } from "../data/names";
import { rowsOf, table } from "../data/tables";
import { type Frame, readFrame } from "../data/tree";
import { Stack, TypeName } from "../parts/chains";
import { Search } from "../parts/controls";
import { type Column, Grid } from "../parts/Grid";
import { useListing } from "../parts/listing";
import { Note } from "../parts/Notes";
import { numberColumn } from "../parts/numberColumn";
import { readMetrics } from "../trace/metrics";
import { reportSummary } from "../reports/summary";
import { type Heap, type Step, textOf } from "./heap";
import { Elsewhere, LinkedPath, typeColumn } from "./links";

interface Leak {
  /** Or for native memory, the function that gave it. */
  type: string;
  live_bytes: number;
  count: number | null;
  age: number | null;
  samples: number;
  stack: Frame[];
  owner_path: Step[] | null;
}

/** The innermost frame of the application's own, or else the innermost. */
function culprit({ stack }: Leak) {
  const frame = stack.find(({ owner }) => owner === "user") ?? stack.at(0);
  const line = frame?.line ? ` in ${frame.file ?? ""}:${frame.line}` : "";
  return visible(shortMethod(frame?.name ?? "") + line);
}

const holder = (leak: Leak) => leak.owner_path?.map(textOf).find((step) => step !== "…") ?? "";

/** The native code that the innermost managed frame called, or that ran on a thread of its own. */
function libraryOf({ stack }: Leak) {
  const managed = stack.findIndex(({ kind }) => kind === "managed");
  const frame = managed < 0 ? stack.at(0) : stack[managed - 1];
  return visible(frame?.name.replace(/(!|\+0x).*/s, "") ?? "");
}

function columnsOfLeaks(isNative: boolean, whole: number): Column<Leak>[] {
  return [
    isNative ? { title: "Function", key: (leak) => leak.type, width: 150 } : typeColumn,
    { title: "Allocated in", key: culprit },
    isNative
      ? { title: "Library", key: libraryOf }
      : { title: "Held by", key: holder, show: (leak) => <TypeName name={holder(leak)} /> },
    numberColumn("Samples", (leak) => leak.samples, count),
    numberColumn(isNative ? "Blocks" : "Objects", (leak) => leak.count, count),
    numberColumn(isNative ? "Not freed" : "Still alive", (leak) => leak.live_bytes, bytes, whole),
  ];
}

function Details({ heap, leak }: { heap?: Heap; leak: Leak }) {
  return (
    <div class="pair">
      <section class="details" aria-label="Allocating stack" tabIndex={0}>
        <h3>Where it was allocated</h3>
        <Stack frames={leak.stack.map(readFrame)} />
      </section>
      {leak.owner_path && (
        <section class="details" aria-label="Holding path" tabIndex={0}>
          <h3>What keeps it alive</h3>
          <LinkedPath heap={heap} steps={leak.owner_path} />
          {heap && <Elsewhere heap={heap} type={leak.type} from="Leaks" />}
        </section>
      )}
    </div>
  );
}

/** The rows of `clrlens leaks`: of objects, or with --malloc of native memory. */
export function Leaks({ heap }: { heap?: Heap }) {
  const leaks = useMemo(() => rowsOf<Leak>("leaks"), []);
  const columns = columnsOfLeaks(
    leaks.at(0)?.age === null,
    sumOf(leaks, (leak) => leak.live_bytes),
  );
  const { chosen, search, grid } = useListing("leak", leaks, columns);
  const summary = reportSummary("leaks");
  const caveat = readMetrics().find(({ name }) => name === "live")?.caveat;
  const { total } = table("leaks");

  if (leaks.length === 0) return <p class="empty">{summary}</p>;
  return (
    <div class="pane leaks">
      <div class="toolbar wrapping">
        <Search label="Search leaks" {...search} />
        <p role="status">{summary}</p>
      </div>
      {caveat && <Note text={caveat} />}
      {total > leaks.length && (
        <Note text={`The page has the largest ${count(leaks.length)} of ${count(total)} rows.`} />
      )}
      <Grid label="Leaks" {...grid} order={{ title: columns[5].title, isDescending: true }} />
      {chosen && <Details heap={heap} leak={chosen} />}
    </div>
  );
}
