import { useMemo, useState } from "preact/hooks";
import { bytes, count } from "../data/format";
import { shortMethod } from "../data/names";
import { rowsOf, table } from "../data/tables";
import { type Frame, readFrame } from "../data/tree";
import { Path, Stack } from "../parts/chains";
import { type Column, Grid } from "../parts/Grid";
import { Note } from "../parts/Notes";
import { readMetrics } from "../trace/metrics";
import type { Finding } from "../trace/Reports";
import { numberColumn, typeColumn, useTypeSearch } from "./columns";
import { type Step, textOf } from "./heap";

interface Leak {
  type: string;
  live_bytes: number;
  count: number | null;
  samples: number;
  stack: Frame[];
  owner_path: Step[] | null;
}

/** Sorts below every count. */
const UNKNOWN = -1;

/** The innermost frame of the application's own. */
function culprit({ stack }: Leak) {
  const frames = stack.map(readFrame);
  return shortMethod(
    (frames.find((frame) => frame.kind === "managed") ?? frames.at(0))?.name ?? "",
  );
}

export function Leaks() {
  const leaks = useMemo(() => rowsOf<Leak>("leaks"), []);
  const { rows, box } = useTypeSearch(leaks);
  const [chosen, setChosen] = useState(leaks.at(0));
  const finding = rowsOf<Finding>("findings").find(({ report }) => report === "leaks");
  const live = readMetrics().find(({ name }) => name === "live");
  const { total } = table("leaks");
  const whole = leaks.reduce((sum, leak) => sum + leak.live_bytes, 0);
  const columns: Column<Leak>[] = [
    typeColumn,
    { title: "Allocated in", key: culprit },
    {
      title: "Held by",
      key: (leak) => leak.owner_path?.map(textOf).find((step) => step !== "…") ?? "",
    },
    numberColumn("Samples", (leak) => leak.samples, count),
    numberColumn(
      "Objects",
      (leak) => leak.count ?? UNKNOWN,
      (objects) => (objects === UNKNOWN ? "" : count(objects)),
    ),
    numberColumn("Still alive", (leak) => leak.live_bytes, bytes, whole),
  ];

  if (!chosen) return <p class="empty">No sampled object was still alive at the end.</p>;
  return (
    <div class="pane leaks">
      <div class="toolbar">
        {box}
        <p role="status">{finding?.summary}</p>
      </div>
      {live?.caveat && <Note text={live.caveat} />}
      {total > leaks.length && (
        <Note text={`The page has the largest ${count(leaks.length)} of ${count(total)} rows.`} />
      )}
      <Grid
        label="Leaks"
        columns={columns}
        rows={rows}
        order={{ title: "Still alive", isDescending: true }}
        chosen={chosen}
        onChoose={setChosen}
      />
      <div class="pair">
        <section class="details" aria-label="Allocating stack" tabIndex={0}>
          <h3>Where it was allocated</h3>
          <Stack frames={chosen.stack.map(readFrame)} />
        </section>
        <section class="details" aria-label="Holding path" tabIndex={0}>
          <h3>What keeps it alive</h3>
          {chosen.owner_path?.length ? (
            <Path steps={chosen.owner_path.map(textOf)} />
          ) : (
            <p class="quiet">Not known.</p>
          )}
        </section>
      </div>
    </div>
  );
}
