import { useMemo, useState } from "preact/hooks";
import { hasTable } from "./data/tables";
import { Header } from "./Header";
import { Dominators } from "./heap/Dominators";
import { Growth } from "./heap/Growth";
import { readHeap } from "./heap/heap";
import { Leaks } from "./heap/Leaks";
import { Suspects } from "./heap/Suspects";
import { Types } from "./heap/Types";
import { useShortcuts } from "./parts/hooks";
import { Notes } from "./parts/Notes";
import { Panels, type Tab, Tabs } from "./parts/Tabs";
import { Explorer } from "./trace/Explorer";
import { Reports } from "./trace/Reports";
import { readTrace } from "./trace/trace";

export function App() {
  const heap = useMemo(() => (hasTable("heaps") ? readHeap() : undefined), []);
  const trace = useMemo(() => (hasTable("trace") ? readTrace() : undefined), []);
  const [wanted, setWanted] = useState(location.hash.slice(1));
  const [type, setType] = useState(heap?.types[0]?.type);

  const show = (id: string) => {
    setWanted(id);
    history.replaceState(null, "", `#${id}`);
  };
  const showType = (name: string) => {
    setType(name);
    show("types");
  };

  const tabs: Tab[] = [];
  const add = (title: string, content: Tab["content"]) =>
    tabs.push({ id: title.toLowerCase(), title, content });
  if (hasTable("leaks")) add("Leaks", <Leaks />);
  if (heap) {
    add("Suspects", <Suspects heap={heap} onType={showType} />);
    if (hasTable("growth")) add("Growth", <Growth heap={heap} />);
    add("Types", <Types heap={heap} chosen={type} onChoose={setType} />);
    add("Dominators", <Dominators />);
  }
  if (trace) {
    add("Timeline", <Explorer trace={trace} />);
    add("Reports", <Reports />);
  }
  const current = (tabs.find((tab) => tab.id === wanted) ?? tabs[0]).id;

  useShortcuts({
    ...Object.fromEntries(tabs.map((tab, index) => [index + 1, () => show(tab.id)])),
    "/": focusSearch,
  });

  return (
    <>
      <Header heap={heap} trace={trace}>
        <Tabs label="Views" tabs={tabs} current={current} onChange={show} />
      </Header>
      <Notes />
      <main>
        <Panels tabs={tabs} current={current} />
      </main>
    </>
  );
}

function focusSearch() {
  const boxes = document.querySelectorAll<HTMLElement>("input[type=search]");
  [...boxes].find((box) => !box.closest("[inert]"))?.focus();
}
