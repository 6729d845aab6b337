/** Every screen, in the order of the tabs. */
import type { ComponentChildren } from "preact";
import { hasTable } from "./data/tables";
import type { Finding } from "./findings/finding";
import { Dominators } from "./heap/Dominators";
import { Growth } from "./heap/Growth";
import type { Heap } from "./heap/heap";
import { Leaks } from "./heap/Leaks";
import { Suspects } from "./heap/Suspects";
import { Types } from "./heap/Types";
import { go, useParam } from "./parts/address";
import { Explorer } from "./trace/Explorer";
import { Reports } from "./trace/Reports";
import type { Trace } from "./trace/trace";

export interface Screen {
  /** In lower case, it is the screen's name in the address. */
  title: string;
  content: ComponentChildren;
  /** What it adds to the first screen. */
  findings?: () => Finding[];
}

function ChosenTypes({ heap }: { heap: Heap }) {
  const [type, setType] = useParam("type");
  return <Types heap={heap} chosen={type || heap.types[0]?.type} onChoose={setType} />;
}

const showType = (type: string) => go({ screen: "types", type });

export function screensOf(heap?: Heap, trace?: Trace): Screen[] {
  const screens: (Screen | false | undefined)[] = [
    hasTable("leaks") && { title: "Leaks", content: <Leaks /> },
    heap && { title: "Suspects", content: <Suspects heap={heap} onType={showType} /> },
    heap && hasTable("growth") && { title: "Growth", content: <Growth heap={heap} /> },
    heap && { title: "Types", content: <ChosenTypes heap={heap} /> },
    heap && { title: "Dominators", content: <Dominators /> },

    trace && { title: "Timeline", content: <Explorer trace={trace} /> },
    trace && { title: "Reports", content: <Reports /> },
  ];
  return screens.filter((screen) => !!screen);
}
