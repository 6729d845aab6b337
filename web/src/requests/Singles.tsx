import { largestOf } from "../data/basics";
import { count, counted, duration, time, visible } from "../data/format";
import { Search } from "../parts/controls";
import { type Column, Grid } from "../parts/Grid";
import { useListing } from "../parts/listing";
import { numberColumn } from "../parts/numberColumn";
import { splitPlace } from "../parts/Place";
import { timeOf } from "../trace/range";
import type { Trace } from "../trace/trace";
import { timeColumn } from "./columns";
import type { Endpoint, Requests, SingleRequest } from "./endpoint";
import { Waterfall } from "./Waterfall";

interface LaneProps {
  trace: Trace;
  rows: SingleRequest[];
  chosen?: SingleRequest;
  onChoose: (request: SingleRequest) => void;
}

const hasFailed = ({ finished, status }: SingleRequest) => !finished || (status ?? 0) >= 500;

/** Each request is a bar from its start to its end, and the longer it took, the higher it lies. */
function Lane({ trace: { axis, recorded }, rows, chosen, onChoose }: LaneProps) {
  const start = timeOf(axis, recorded.start);
  const length = timeOf(axis, recorded.end) - start;
  const longest = largestOf(rows, (row) => row.duration_ms);
  const bar = (row: SingleRequest) => (
    <span
      key={row.number}
      class={row === chosen ? "chosen" : hasFailed(row) ? "failed" : ""}
      title={`${duration(row.duration_ms)} ${visible(row.path)}`}
      style={{
        left: `${(100 * (row.start_ms - start)) / length}%`,
        width: `${(100 * row.duration_ms) / length}%`,
        bottom: `${(100 * row.duration_ms) / (longest || 1)}%`,
      }}
      onClick={() => onChoose(row)}
    />
  );

  return (
    <div class="request-lane" role="img" aria-label="The requests by their start and duration">
      <p>
        <span>{duration(longest)}</span>
        <span>0</span>
      </p>
      <div>{rows.map(bar)}</div>
    </div>
  );
}

interface Props {
  trace: Trace;
  requests: Requests;
  endpoint: Endpoint;
}

function causeOf({ state, target, place }: SingleRequest) {
  const [method, line] = splitPlace(place ?? "");
  return visible(target ?? (state ? `${state}: ${line.replace(" in ", "") || method}` : ""));
}

/** The rows of `report requests --by request`, of one endpoint. */
export function Singles({ trace, requests, endpoint }: Props) {
  const all = requests.singlesOf(endpoint.endpoint);
  const columns: Column<SingleRequest>[] = [
    timeColumn("Duration", (row) => row.duration_ms),
    { ...numberColumn<SingleRequest>("Start (ms)", (row) => row.start_ms, time), isTime: true },
    { ...numberColumn<SingleRequest>("Status", (row) => row.status, String), width: 72 },
    { ...numberColumn<SingleRequest>("Calls", (row) => row.calls, count), width: 64 },
    {
      title: "Mostly",
      key: causeOf,
      text: (row) => `${row.path}\n${row.place ?? ""}`,
      show: causeOf,
    },
  ];
  const { rows, chosen, search, grid } = useListing("request", all, columns, (row) =>
    String(row.number),
  );

  return (
    <div class="split">
      <div class="pane">
        <div class="toolbar wrapping">
          <Search label="Search requests" {...search} />
          <p role="status">
            {rows.length < all.length && `${count(rows.length)} of `}
            {counted(all.length, "request")}
            {all.length < endpoint.count &&
              `: the slowest of ${count(endpoint.count)}, and others at random`}
          </p>
        </div>
        <Lane trace={trace} rows={rows} chosen={chosen} onChoose={grid.onChoose} />
        <Grid label="Single requests" {...grid} order={{ title: "Duration", isDescending: true }} />
      </div>
      {chosen && <Waterfall trace={trace} requests={requests} request={chosen} />}
    </div>
  );
}
