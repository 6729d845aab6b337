import { useMemo, useState } from "preact/hooks";
import { Panels, type Tab, Tabs } from "../parts/Tabs";
import { Events } from "./Events";
import { Profile } from "./Profile";
import { RangeBar } from "./RangeBar";
import { Timeline } from "./Timeline";
import type { Owner, Trace } from "./trace";
import { useViewport } from "./viewport";

/** The timeline, and below it the flame graphs and the events of what is selected there. */
export function Explorer({ trace }: { trace: Trace }) {
  const viewport = useViewport(trace);
  const [owner, onOwner] = useState<Owner>();
  const range = viewport.selection ?? trace.whole;
  const scope = useMemo(() => ({ range, owner }), [range, owner]);

  const tabs: Tab[] = [
    ...trace.metrics.map((metric) => ({ id: metric.name, title: metric.title })),
    { id: "events", title: "Events" },
  ];
  const [current, setCurrent] = useState(tabs[0].id);
  const [metric, setMetric] = useState(trace.metrics.at(0));
  const choose = (id: string) => {
    setCurrent(id);
    setMetric(trace.metrics.find((each) => each.name === id) ?? metric);
  };
  const panels: Tab[] = [
    {
      id: "profile",
      title: "Flame graph",
      content: metric && <Profile trace={trace} metric={metric} scope={scope} />,
    },
    { id: "events", title: "Events", content: <Events trace={trace} scope={scope} /> },
  ];

  if (trace.tracks.all.length === 0) return <p class="empty">There are no events to show.</p>;
  return (
    <div class="pane explorer">
      <RangeBar {...{ trace, viewport, owner, onOwner }} />
      <Timeline {...{ trace, viewport, owner, onOwner }} />
      <Tabs label="Details" tabs={tabs} current={current} onChange={choose} />
      <Panels tabs={panels} current={current === "events" ? "events" : "profile"} />
    </div>
  );
}
