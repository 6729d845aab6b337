import { useRef } from "preact/hooks";
import { go, useFlag, useParam } from "../parts/address";
import { Panels, type Tab, Tabs } from "../parts/Tabs";
import { Events } from "./Events";
import { Profile, toGraph } from "./Profile";
import { RangeBar } from "./RangeBar";
import { useScope } from "./scope";
import { Timeline } from "./Timeline";
import type { Trace } from "./trace";
import { useViewport } from "./viewport";

/** The timeline, and below it the flame graphs and the events of what is selected there. */
export function Explorer({ trace }: { trace: Trace }) {
  const scope = useScope(trace);
  const controls = { trace, viewport: useViewport(trace, scope), owner: scope.owner };
  const [hasLanes, setLanes] = useFlag("lanes", true);
  const tabs: Tab[] = [
    ...trace.metrics.map((metric) => ({ id: metric.name, title: metric.title })),
    { id: "events", title: "Events" },
  ];
  const [wanted] = useParam("show");
  const current = (tabs.find(({ id }) => id === wanted) ?? tabs[0]).id;

  // The graph stays as it is behind the events.
  const latest = useRef(trace.metrics.at(0));
  const metric = (latest.current =
    trace.metrics.find(({ name }) => name === current) ?? latest.current);
  const panels: Tab[] = [
    {
      id: "profile",
      title: "Flame graph",
      content: metric && <Profile trace={trace} metric={metric} scope={scope} />,
    },
    { id: "events", title: "Events", content: <Events trace={trace} scope={scope} /> },
  ];
  const changesFor = (id: string) =>
    id === "events" || id === metric?.name ? { show: id } : toGraph(id);

  if (trace.tracks.all.length === 0) return <p class="empty">There are no events to show.</p>;
  return (
    <div class="pane explorer">
      <RangeBar {...controls}>
        <button onClick={() => setLanes(!hasLanes)}>{hasLanes ? "Hide" : "Show"} lanes</button>
      </RangeBar>
      {hasLanes && <Timeline {...controls} />}
      <Tabs
        label="Details"
        tabs={tabs}
        current={current}
        onChange={(id, pace) => go(changesFor(id), pace)}
      />
      <Panels tabs={panels} current={current === "events" ? "events" : "profile"} />
    </div>
  );
}
