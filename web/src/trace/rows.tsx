/** The rows of the timeline: each process, and if it is open its charts and its threads. */
import { useMemo } from "preact/hooks";
import { counted } from "../data/format";
import { useParam } from "../parts/address";
import { Icon } from "../parts/Icon";
import { CHART_HEIGHT, ChartLane } from "./ChartLane";
import { type Chart, chartsOf } from "./charts";
import type { Stage } from "./Lane";
import { Strip } from "./Strip";
import type { Owner, Process, Thread, Trace } from "./trace";
import { chooseOwner } from "./viewport";

export type Row =
  { process: Process; isOpen: boolean; toggle: () => void } | { chart: Chart } | { thread: Thread };

export const heightOf = (row: Row) => ("chart" in row ? CHART_HEIGHT : "thread" in row ? 20 : 26);

export const ownerOf = (row: Row): Owner | undefined =>
  "chart" in row ? undefined : "thread" in row ? row.thread : row.process;

/** The address lists the open processes, unless just the first is open. */
export function useRows(trace: Trace) {
  const [listed, setListed] = useParam("processes");
  const open = listed ? listed.split("-") : trace.processes.slice(0, 1).map(({ id }) => id);
  return useMemo(
    () =>
      trace.processes.flatMap((process): Row[] => {
        const isOpen = open.includes(process.id) || trace.processes.length === 1;
        const others = open.filter((each) => each !== process.id && each !== "none");
        const toggle = () =>
          setListed((isOpen ? others : [...others, process.id]).join("-") || "none");
        if (!isOpen) return [{ process, isOpen, toggle }];
        return [
          ...(trace.processes.length > 1 ? [{ process, isOpen, toggle }] : []),
          ...chartsOf(trace, process).map((chart) => ({ chart })),
          ...process.threads.map((thread) => ({ thread })),
        ];
      }),
    [trace, listed],
  );
}

interface Props {
  trace: Trace;
  row: Row;
  stage: Stage;
  owner?: Owner;
}

export function RowLane({ trace, row, stage, owner }: Props) {
  if ("chart" in row) return <ChartLane chart={row.chart} stage={stage} />;

  const subject = "thread" in row ? row.thread : row.process;
  return (
    <>
      <div class={"thread" in row ? "label thread" : "label process"}>
        {"process" in row && (
          <button
            class="icon"
            tabIndex={-1}
            title={`Charts and ${counted(row.process.threads.length, "thread")}`}
            aria-expanded={row.isOpen}
            onClick={row.toggle}
          >
            <Icon name={row.isOpen ? "open" : "closed"} />
          </button>
        )}
        <button
          tabIndex={-1}
          title={`Narrow to ${subject.title}`}
          aria-pressed={subject === owner}
          onClick={() => chooseOwner(subject === owner ? undefined : subject)}
        >
          {subject.title}
        </button>
      </div>
      <Strip trace={trace} owner={subject} stage={stage} />
    </>
  );
}
