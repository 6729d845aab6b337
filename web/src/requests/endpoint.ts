/** What the page knows of requests: see src/analysis/viewer/request_summary.c. */
import { append } from "../data/basics";
import { visible } from "../data/format";
import { columnsOf, rowsOf, type Value } from "../data/tables";
import { readTree, ROOT, type Tree } from "../data/tree";
import type { Changes } from "../parts/address";
import { toPath } from "../parts/FlameGraph";
import { toRow } from "../parts/listing";

export interface Endpoint {
  endpoint: string;
  count: number;
  failed: number;
  unfinished: number;
  total_ms: number;
  median_ms: number | null;
  p95_ms: number | null;
  p99_ms: number | null;
  max_ms: number;
  running: number | null;
  blocked: number | null;
  awaiting: number | null;
}

/** Time in one state, at one line of the user's. */
export interface Line {
  time_ms: number;
  state: string;
  place: string;
}

/** All calls of an endpoint to one target. */
export interface Dependency {
  kind: string;
  target: string;
  calls_per_request: number;
  total_ms: number;
  failed: number;
  mean_ms: number;
  max_ms: number;
  place: string | null;
}

/** One call, or one pause of the GC. */
export interface Span {
  kind: "sql" | "http" | "gc";
  target: string;
  after_ms: number;
  duration_ms: number;
  failed: boolean;
  place: string | null;
}

export interface SingleRequest {
  number: number;
  start_ms: number;
  duration_ms: number;
  status: number | null;
  calls: number;
  state: string | null;
  place: string | null;
  target: string | null;
  finished: boolean;
  path: string;
  activity_id: string;
}

export const GRAPH = "endpoint.flame";

/** The parts of an endpoint's screen. */
export type Part = "time" | "calls" | "requests" | "flame";

/** A zoom or a row of one endpoint means nothing in another. */
export const toEndpoint = (name: string, part?: Part): Changes => ({
  screen: "requests",
  ...toRow("endpoint", name),
  "endpoint.show": part,
  ...toRow("line", ""),
  ...toRow("call", ""),
  ...toRow("request", ""),
  ...toPath(GRAPH, []),
});

const partByKind: Partial<Record<string, Part>> = {
  "n-plus-one": "calls",
  "slow-dependency": "calls",
  outliers: "requests",
};

/** To the evidence of a finding, whose summary names its endpoint. */
export function toEndpointOf(kind: string, summary: string): Changes {
  const names = columnsOf<Endpoint>("requests").endpoint;
  const name = names.find((each) => summary.includes(`${each} `));
  return name ? toEndpoint(name, partByKind[kind]) : { screen: "requests" };
}

/** A table's rows by their value in one column. Each gets its `number` in the whole, from 1. */
function grouped<Row>(name: string, column: string) {
  const groups = new Map<Value, Row[]>();
  rowsOf<Record<string, Value>>(name).forEach((row, index) =>
    append(groups, row[column], { ...row, number: index + 1 } as Row),
  );
  const none: Row[] = [];
  return (key: Value) => groups.get(key) ?? none;
}

/** The part of the tree below the endpoint's own node, which becomes its root. */
function narrow(whole: ReturnType<typeof readTree>, endpoint: string) {
  const tree: Tree = { frames: whole.frames, parent: [ROOT], frame: [0] };
  const self = [0];
  const places = new Map<number, number>();

  for (let node = ROOT + 1; node < whole.parent.length; node++) {
    const parent = places.get(whole.parent[node]);
    if (parent !== undefined) {
      places.set(node, tree.parent.push(parent) - 1);
      tree.frame.push(whole.frame[node]);
      self.push(whole.self[node]);
    } else if (whole.parent[node] === ROOT && whole.frames[whole.frame[node]].name === endpoint) {
      places.set(node, ROOT);
    }
  }
  return { tree, self: Float64Array.from(self) };
}

export type Requests = ReturnType<typeof readRequests>;

export function readRequests() {
  const stacks = readTree("request_stacks");
  const spans = grouped<Span>("request_spans", "request");
  const lines = grouped<Line>("request_lines", "request");

  return {
    endpoints: rowsOf<Endpoint>("requests"),
    linesOf: grouped<Line>("by_method_requests", "endpoint"),
    dependenciesOf: grouped<Dependency>("by_call_requests", "endpoint"),
    singlesOf: grouped<SingleRequest>("single_requests", "endpoint"),
    stacksOf: (endpoint: string) => narrow(stacks, visible(endpoint)),
    detailsOf: ({ number }: SingleRequest) => ({
      spans: spans(number - 1),
      lines: lines(number - 1),
    }),
  };
}
