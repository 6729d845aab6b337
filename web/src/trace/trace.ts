/** What the page knows of a trace: see src/analysis/viewer/trace_summary.c. */
import { append } from "../data/basics";
import { visible } from "../data/format";
import { rowsOf } from "../data/tables";
import { readTree } from "../data/tree";
import { readMetrics } from "./metrics";
import { type Axis, between, type Range, sliceOf } from "./range";
import { type Track, Tracks } from "./tracks";

interface Facts {
  file: string;
  date: string | null;
  runtime: string | null;
  events: number;
  start_ms: number;
  recorded_until_ms: number;
  duration_ms: number;
  slice_ms: number;
  slices: number;
}

export interface Kind {
  id: number | null;
  provider: string;
  event: string;
  count: number;
  kept: number;
  is_application: boolean;
}

export interface Collection {
  process: number;
  number: number;
  generation: number;
  reason: string | null;
  start_ms: number;
  end_ms: number;
  pause_ms: number;
  before_bytes: number | null;
  after_bytes: number | null;
}

interface Activity {
  lane: number;
  name: string;
  start_ms: number;
  duration_ms: number;
}

/** A process or a thread. Tracks are listed by their series: a metric's name, or a family. */
export interface Owner {
  /** Its name in the address: the pid, or PID/TID. */
  id: string;
  title: string;
  series: Map<string, Track[]>;
  activities: Activity[];
}

export interface Thread extends Owner {
  tid: number | null;
  process: Process;
}

export interface Process extends Owner {
  pid: number;
  threads: Thread[];
  collections: Collection[];
}

/** What the flame graphs and the events are narrowed to. */
export interface Scope {
  range: Range;
  owner?: Owner;
}

export const tracksOf = (owner: Owner, series: string) => owner.series.get(series) ?? [];

export const isWithin = (thread: Thread, owner?: Owner) =>
  !owner || owner === thread || owner === thread.process;

const newOwner = (id: string, title: string): Owner => ({
  id,
  title: visible(title),
  series: new Map(),
  activities: [],
});

function threadTitle(tid: number | null, name: string | null) {
  if (!tid) return tid === null ? "Later threads" : "Unknown thread";
  return name ? `${name} (${tid})` : `Thread ${tid}`;
}

function readOwners() {
  const processes = rowsOf<{ pid: number; name: string | null }>("processes").map(
    ({ pid, name }, index, all): Process => ({
      pid,
      // Processes of different containers may share a pid.
      ...newOwner(
        all.findIndex((each) => each.pid === pid) < index ? `${pid}.${index}` : `${pid}`,
        name ? `${name} (${pid})` : `Process ${pid}`,
      ),
      threads: [],
      collections: [],
    }),
  );
  const threads = rowsOf<{ process: number; tid: number | null; name: string | null }>("lanes").map(
    ({ process, tid, name }): Thread => ({
      ...newOwner(`${processes[process].id}/${tid ?? "later"}`, threadTitle(tid, name)),
      tid,
      process: processes[process],
    }),
  );
  for (const thread of threads) thread.process.threads.push(thread);
  for (const row of rowsOf<Collection>("collections")) processes[row.process].collections.push(row);
  for (const row of rowsOf<Activity>("activities")) threads[row.lane].activities.push(row);
  return { processes: processes.filter((process) => process.threads.length > 0), threads };
}

/** Those that collect garbage come first, since a Windows trace has every process of the machine. */
function sortBusiestFirst(processes: Process[], tracks: Tracks, range: Range) {
  const sort = (owners: Owner[], ...order: string[]) => {
    for (const series of order.reverse()) {
      const sums = new Map(
        owners.map((each) => [each, tracks.total(tracksOf(each, series), range)]),
      );
      owners.sort((a, b) => (sums.get(b) ?? 0) - (sums.get(a) ?? 0));
    }
  };
  sort(processes, "paused", "cpu", "events");
  for (const process of processes) sort(process.threads, "cpu", "alloc", "events");
}

export type Trace = ReturnType<typeof readTrace>;

export function readTrace() {
  const [facts] = rowsOf<Facts>("trace");
  const axis: Axis = { origin: facts.start_ms, width: facts.slice_ms, slices: facts.slices };
  const whole = { start: 0, end: axis.slices };
  const { processes, threads } = readOwners();
  const everything = newOwner("", "");
  const metrics = readMetrics();
  const kinds = rowsOf<Kind>("kinds");
  const tracks = new Tracks();

  for (const track of tracks.all) {
    const { family, member, lane } = track;
    const name =
      family === "metric"
        ? metrics[member].name
        : family === "busy"
          ? `busy ${metrics[member].name}`
          : family;
    for (const { series } of [threads[lane], threads[lane].process, everything]) {
      append(series, name, track);
      if (family === "events" && kinds[member].is_application) append(series, "application", track);
    }
  }
  sortBusiestFirst(processes, tracks, whole);

  return {
    facts,
    axis,
    whole,
    /** Without the closing rundown, during which nothing else is recorded. */
    recorded: between(axis, 0, sliceOf(axis, facts.recorded_until_ms)),
    everything,
    processes,
    threads,
    kinds,
    metrics: metrics.filter((metric) => everything.series.has(metric.name)),
    tracks,
    stacks: readTree("stacks"),
  };
}
