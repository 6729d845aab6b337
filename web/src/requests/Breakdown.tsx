/** What one endpoint's time goes to: its lines, its calls, and its stacks. */
import { useMemo } from "preact/hooks";
import { count, duration, fixed, nanoseconds, share, visible } from "../data/format";
import { table } from "../data/tables";
import { quoted } from "../filter/syntax";
import { toPath } from "../parts/FlameGraph";
import { type Column, Grid } from "../parts/Grid";
import { Link } from "../parts/Link";
import { toRow, useListing } from "../parts/listing";
import { Note } from "../parts/Notes";
import { numberColumn } from "../parts/numberColumn";
import { splitPlace } from "../parts/Place";
import { StackGraph } from "../parts/StackGraph";
import { placeColumn, State, timeColumn } from "./columns";
import { type Dependency, type Endpoint, GRAPH, type Line, type Requests } from "./endpoint";

interface Props {
  requests: Requests;
  endpoint: Endpoint;
}

function LeftOut({ name, flag }: { name: string; flag: string }) {
  const { total, noun, columns } = table(name);
  const kept = columns[0].cells.length;
  return total === kept ? null : (
    <Note
      text={`The page has the costliest ${count(kept)} of all endpoints' ${count(total)} ${noun}. 'clrlens report requests ${flag}' gives all.`}
    />
  );
}

const toMethod = ({ place }: Line) => ({
  "endpoint.show": "flame",
  [`${GRAPH}.filter`]: place.startsWith("[")
    ? undefined
    : `name == ${quoted(splitPlace(place)[0])}`,
  [`${GRAPH}.invert`]: undefined,
  ...toPath(GRAPH, []),
});

export function Lines({ requests, endpoint }: Props) {
  const all = requests.linesOf(endpoint.endpoint);
  const columns: Column<Line>[] = [
    timeColumn("Time", (line) => line.time_ms, endpoint.total_ms),
    numberColumn(
      "Share",
      (line) => Math.min((100 * line.time_ms) / endpoint.total_ms, 100),
      (percent) => share(percent, 100),
    ),
    timeColumn("A request", (line) => line.time_ms / endpoint.count),
    {
      title: "State",
      key: (line) => line.state,
      show: (line) => <State name={line.state} />,
      width: 170,
    },
    placeColumn,
  ];
  const { chosen, grid } = useListing("line", all, columns);

  if (!chosen) return <p class="empty">The trace does not tell what these requests were doing.</p>;
  return (
    <div class="pane">
      <LeftOut name="by_method_requests" flag="--by method" />
      <Grid label="Lines" {...grid} order={{ title: "Time", isDescending: true }} />
      <footer>
        <p class="quiet">
          A blocked request holds a thread, and an awaiting one does not. An await counts again in
          each method that awaits it.
        </p>
        <Link to={toMethod(chosen)}>Its stacks</Link>
      </footer>
    </div>
  );
}

export function Calls({ requests, endpoint }: Props) {
  const all = requests.dependenciesOf(endpoint.endpoint);
  const each = (calls: number) => (Number.isInteger(calls) ? count(calls) : fixed(calls, 2));
  const columns: Column<Dependency>[] = [
    timeColumn("Total", (row) => row.total_ms, endpoint.total_ms),
    numberColumn("Calls a request", (row) => row.calls_per_request, each),
    timeColumn("Mean", (row) => row.mean_ms),
    numberColumn("Failed", (row) => row.failed, count),
    { title: "Kind", key: (row) => row.kind, width: 64 },
    { title: "Target", key: (row) => visible(row.target), stretch: 3 },
    placeColumn,
  ];
  const { chosen, grid } = useListing("call", all, columns);
  const toRequests = { "endpoint.show": "requests", ...toRow("request", "") };

  if (!chosen) return <p class="empty">The trace has no SQL or HTTP call of these requests.</p>;
  return (
    <div class="pane">
      <LeftOut name="by_call_requests" flag="--by call" />
      <Grid label="Calls" {...grid} order={{ title: "Total", isDescending: true }} />
      <footer>
        <p class="quiet">The longest of these calls took {duration(chosen.max_ms)}.</p>
        <Link to={toRequests}>Single requests</Link>
      </footer>
    </div>
  );
}

export function Stacks({ requests, endpoint }: Props) {
  const { tree, self } = useMemo(() => requests.stacksOf(endpoint.endpoint), [endpoint]);
  return (
    <StackGraph
      name={GRAPH}
      title={visible(endpoint.endpoint)}
      rootName={visible(endpoint.endpoint)}
      tree={tree}
      self={self}
      format={nanoseconds}
      none="The trace has no stacks of these requests."
    />
  );
}
