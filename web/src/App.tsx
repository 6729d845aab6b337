import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { hasTable } from "./data/tables";
import { Header } from "./Header";
import { readHeap } from "./heap/heap";
import { useParam } from "./parts/address";
import { focusContent, focusWithin } from "./parts/focus";
import { useShortcuts } from "./parts/hooks";
import { Notes } from "./parts/Notes";
import { Panels, Tabs } from "./parts/Tabs";
import { screensOf } from "./screens";
import { readTrace } from "./trace/trace";

function readPage() {
  const heap = hasTable("heaps") ? readHeap() : undefined;
  const trace = hasTable("trace") ? readTrace() : undefined;
  const tabs = screensOf(heap, trace).map((screen) => ({
    ...screen,
    id: screen.title.toLowerCase().replaceAll(" ", "-"),
  }));
  return { heap, trace, tabs };
}

export function App() {
  const { heap, trace, tabs } = useMemo(readPage, []);
  const [wanted, show] = useParam("screen");
  const current = (tabs.find((tab) => tab.id === wanted) ?? tabs[0]).id;
  const main = useRef<HTMLElement>(null);
  const first = useRef<string | undefined>(current);

  // The keys go on working in the screen that a digit, a link or Back has led to.
  useLayoutEffect(() => {
    if (current === first.current) return;
    first.current = undefined;
    if (main.current && !document.activeElement?.matches("header [role=tab]"))
      focusContent(main.current);
  }, [current]);
  useShortcuts({
    ...Object.fromEntries(tabs.map((tab, index) => [index + 1, () => show(tab.id)])),
    "/": () => focusWithin(document.body, "input[type=search]"),
  });

  return (
    <>
      <Header heap={heap} trace={trace}>
        <Tabs label="Views" tabs={tabs} current={current} onChange={show} />
      </Header>
      <Notes />
      <main ref={main}>
        <Panels tabs={tabs} current={current} />
      </main>
    </>
  );
}
