/** The rows of the timeline: each process, and if it is open its charts and its threads. */
import { useMemo, useState } from "preact/hooks";
import { counted } from "../data/format";
import { Icon } from "../parts/Icon";
import { CHART_HEIGHT, ChartLane } from "./ChartLane";
import { type Chart, chartsOf } from "./charts";
import type { Stage } from "./Lane";
import { Strip } from "./Strip";
import type { Owner, Process, Thread, Trace } from "./trace";

export type Row =
  { process: Process; isOpen: boolean; toggle: () => void } | { chart: Chart } | { thread: Thread };

export const heightOf = (row: Row) => ("chart" in row ? CHART_HEIGHT : "thread" in row ? 22 : 28);

export function useRows(trace: Trace) {
  const [open, setOpen] = useState(trace.processes.slice(0, 1));
  return useMemo(
    () =>
      trace.processes.flatMap((process): Row[] => {
        const isOpen = open.includes(process);
        const others = open.filter((each) => each !== process);
        const toggle = () => setOpen(isOpen ? others : [...others, process]);
        if (!isOpen) return [{ process, isOpen, toggle }];
        return [
          ...(trace.processes.length > 1 ? [{ process, isOpen, toggle }] : []),
          ...chartsOf(trace, process).map((chart) => ({ chart })),
          ...process.threads.map((thread) => ({ thread })),
        ];
      }),
    [trace, open],
  );
}

interface Props {
  trace: Trace;
  row: Row;
  stage: Stage;
  owner?: Owner;
  onOwner: (owner?: Owner) => void;
}

export function RowLane({ trace, row, stage, owner, onOwner }: Props) {
  if ("chart" in row) return <ChartLane chart={row.chart} stage={stage} />;

  const subject = "thread" in row ? row.thread : row.process;
  return (
    <>
      <div class={"thread" in row ? "label thread" : "label process"}>
        {"process" in row && (
          <button
            class="icon"
            title={`Charts and ${counted(row.process.threads.length, "thread")}`}
            aria-expanded={row.isOpen}
            onClick={row.toggle}
          >
            <Icon name={row.isOpen ? "open" : "closed"} />
          </button>
        )}
        <button
          title={`Narrow to ${subject.title}`}
          aria-pressed={subject === owner}
          onClick={() => onOwner(subject === owner ? undefined : subject)}
        >
          {subject.title}
        </button>
      </div>
      <Strip trace={trace} owner={subject} stage={stage} />
    </>
  );
}
