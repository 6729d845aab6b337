import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { bytes, counted, date, duration, visible } from "./data/format";
import type { Heap } from "./heap/heap";
import { Help } from "./parts/Help";
import { useShortcuts } from "./parts/hooks";
import { Icon } from "./parts/Icon";
import { toggleTheme, useTheme } from "./parts/theme";
import { readOrigin } from "./process/process";
import type { Trace } from "./trace/trace";

interface Props {
  heap?: Heap;
  trace?: Trace;
  children: ComponentChildren;
}

function traceFacts({ facts, processes }: Trace) {
  return [
    processes.length > 1
      ? counted(processes.length, "process", "processes")
      : processes.at(0)?.title,
    facts.runtime && `.NET ${facts.runtime}`,
    duration(facts.duration_ms),
    counted(facts.events, "event"),
    facts.date && date(facts.date),
  ];
}

function heapFacts({ latest }: Heap) {
  return [
    latest.process && visible(latest.pid ? `${latest.process} (${latest.pid})` : latest.process),
    `${bytes(latest.bytes)} in ${counted(latest.objects, "object")}`,
    latest.date && date(latest.date),
  ];
}

function processFacts() {
  const origin = readOrigin();
  return [origin?.name && visible(origin.name), origin?.date && date(origin.date)];
}

export function Header({ heap, trace, children }: Props) {
  const files = [trace?.facts.file, heap?.dumps.map((dump) => dump.file).join(" → ")];
  const title = [...new Set(files.filter(Boolean))].join(", ") || `process ${readOrigin()?.pid}`;
  const facts = trace ? traceFacts(trace) : heap ? heapFacts(heap) : processFacts();
  const other = useTheme() === "dark" ? "light" : "dark";

  useEffect(() => {
    document.title = `${title} · clrlens`;
  }, [title]);
  useShortcuts({ t: toggleTheme });

  return (
    <header>
      <span class="brand">
        <Icon name="lens" />
        clrlens
      </span>
      {children}
      <div class="subject">
        <h1 title={title}>{title}</h1>
        <p>{facts.filter(Boolean).join(" · ")}</p>
      </div>
      <button class="icon" title={`Use the ${other} theme`} onClick={toggleTheme}>
        <Icon name={other} />
      </button>
      <Help />
    </header>
  );
}
