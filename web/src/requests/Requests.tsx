import { useMemo } from "preact/hooks";
import { count, share, visible } from "../data/format";
import { table } from "../data/tables";
import { go, type Pace, useParam } from "../parts/address";
import { Search } from "../parts/controls";
import { toPath } from "../parts/FlameGraph";
import { type Column, Grid } from "../parts/Grid";
import { useListing } from "../parts/listing";
import { Note } from "../parts/Notes";
import { numberColumn } from "../parts/numberColumn";
import { Tabs } from "../parts/Tabs";
import { reportSummary } from "../reports/summary";
import { flagsOf, useScope } from "../trace/scope";
import type { Trace } from "../trace/trace";
import { Calls, Lines, Stacks } from "./Breakdown";
import { State, timeColumn } from "./columns";
import { type Endpoint, GRAPH, readRequests, type Requests as Data } from "./endpoint";
import { Singles } from "./Singles";

const STATES = ["running", "blocked", "awaiting"] as const;

const describeStates = (endpoint: Endpoint) =>
  STATES.flatMap((state) => {
    const percent = endpoint[state];
    return percent === null ? [] : `${share(percent, 100)} ${state}`;
  }).join(", ");

const statesColumn: Column<Endpoint> = {
  title: "Time goes to",
  key: (endpoint) => endpoint.awaiting ?? "",
  text: describeStates,
  show: (endpoint) => (
    <span class="states" role="img" aria-label={describeStates(endpoint)}>
      {STATES.map((state) => (
        <span key={state} class={state} style={{ width: `${endpoint[state] ?? 0}%` }} />
      ))}
    </span>
  ),
  width: 130,
};

function Parts(props: { trace: Trace; requests: Data; endpoint: Endpoint }) {
  const { requests, endpoint } = props;
  const [wanted, show] = useParam("endpoint.show");
  const calls = requests.dependenciesOf(endpoint.endpoint).length;
  const tabs = [
    { id: "time", title: "Where the time goes", Content: Lines },
    { id: "calls", title: `Calls (${count(calls)})`, Content: Calls },
    { id: "requests", title: "Single requests", Content: Singles },
    { id: "flame", title: "Flame graph", Content: Stacks },
  ];
  const usual = requests.linesOf(endpoint.endpoint).length > 0 ? 0 : calls > 0 ? 1 : 2;
  const { id, Content } = tabs.find((tab) => tab.id === wanted) ?? tabs[usual];

  return (
    <div class="pane endpoint">
      <div class="parts">
        <Tabs label="About the endpoint" tabs={tabs} current={id} onChange={show} />
        <p>
          {STATES.map(
            (state) =>
              endpoint[state] !== null && (
                <span key={state}>
                  <State name={state} /> {share(endpoint[state], 100)}
                </span>
              ),
          )}
        </p>
      </div>
      <Content {...props} />
    </div>
  );
}

/** What `clrlens report requests` shows, in each of its groupings. */
export function Requests({ trace }: { trace: Trace }) {
  const requests = useMemo(readRequests, []);
  const { endpoints } = requests;
  const columns: Column<Endpoint>[] = [
    { title: "Endpoint", key: (row) => visible(row.endpoint) },
    numberColumn("Count", (row) => row.count, count),
    numberColumn("Failed", (row) => row.failed, count),
    numberColumn("Unfinished", (row) => row.unfinished, count),
    timeColumn("Median", (row) => row.median_ms),
    timeColumn("P95", (row) => row.p95_ms),
    timeColumn("P99", (row) => row.p99_ms),
    timeColumn("Max", (row) => row.max_ms),
    timeColumn("Total", (row) => row.total_ms, endpoints.at(0)?.total_ms),
    statesColumn,
  ];
  const { chosen, search, grid } = useListing(
    "endpoint",
    endpoints,
    columns,
    (row) => row.endpoint,
  );
  const flags = flagsOf(trace, useScope(trace));
  const { total } = table("requests");
  const onChoose = ({ endpoint }: Endpoint, pace?: Pace) =>
    go({ endpoint, line: undefined, call: undefined, ...toPath(GRAPH, []) }, pace);

  return (
    <div class="pane requests">
      <div class="toolbar">
        <Search label="Search endpoints" {...search} />
        <p role="status">
          {reportSummary("requests")}
          {total > endpoints.length && ` The page has the costliest ${count(endpoints.length)}.`}
        </p>
      </div>
      {flags && (
        <Note
          text={`These are the requests of the whole trace. For the timeline's selection: clrlens report requests FILE ${flags}`}
        />
      )}
      <Grid
        label="Endpoints"
        {...grid}
        order={{ title: "Total", isDescending: true }}
        onChoose={onChoose}
      />
      {chosen && <Parts trace={trace} requests={requests} endpoint={chosen} />}
    </div>
  );
}
