/** Every screen, in the order of the tabs. */
import type { ComponentChildren } from "preact";
import { Changes } from "./changes/Changes";
import { changeFindings } from "./changes/comparison";
import { hasTable } from "./data/tables";
import type { Finding } from "./findings/finding";
import { diagnosedFindings } from "./findings/diagnosis";
import { Findings } from "./findings/Findings";
import { Strings } from "./heap/Contents";
import { Dominators } from "./heap/Dominators";
import { heapFindings } from "./heap/findings";
import { Growth } from "./heap/Growth";
import type { Heap } from "./heap/heap";
import { Leaks } from "./heap/Leaks";
import { Suspects } from "./heap/Suspects";
import { Types } from "./heap/Types";
import { Memory, memoryFindings } from "./process/Memory";
import { threadFindings } from "./process/stacks";
import { Threads } from "./process/Threads";
import { traceFindings } from "./reports/links";
import { Reports } from "./reports/Reports";
import { Requests } from "./requests/Requests";
import { Explorer } from "./trace/Explorer";
import type { Trace } from "./trace/trace";

export interface Screen {
  /** In lower case, it is the screen's name in the address. */
  title: string;
  content: ComponentChildren;
  /** What it adds to the first screen. */
  findings?: () => Finding[];
}

export function screensOf(heap?: Heap, trace?: Trace): Screen[] {
  const screens: (Screen | false | undefined)[] = [
    hasTable("leaks") && { title: "Leaks", content: <Leaks heap={heap} /> },
    heap && {
      title: "Suspects",
      content: <Suspects heap={heap} />,
      findings: () => heapFindings(heap),
    },
    heap && hasTable("growth") && { title: "Growth", content: <Growth heap={heap} /> },
    heap && { title: "Types", content: <Types heap={heap} /> },
    heap && { title: "Dominators", content: <Dominators heap={heap} /> },
    hasTable("strings") && { title: "Strings", content: <Strings /> },
    hasTable("threads_stacks") && {
      title: "Threads",
      content: <Threads />,
      findings: threadFindings,
    },
    hasTable("memory_memory") && { title: "Memory", content: <Memory />, findings: memoryFindings },

    hasTable("changes") && { title: "Changes", content: <Changes />, findings: changeFindings },
    trace &&
      hasTable("request_stacks") && { title: "Requests", content: <Requests trace={trace} /> },
    trace && { title: "Timeline", content: <Explorer trace={trace} /> },
    trace && {
      title: "Reports",
      content: <Reports trace={trace} />,
      findings: () => traceFindings(trace),
    },
  ];
  const present = screens.filter((screen) => !!screen);
  const own = present.flatMap(({ findings }) => findings ?? []);
  const sources = hasTable("diagnosis_findings") ? [() => diagnosedFindings(own)] : own;
  if (sources.length === 0) return present;
  return [{ title: "Findings", content: <Findings sources={sources} /> }, ...present];
}
