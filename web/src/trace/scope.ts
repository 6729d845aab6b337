/** The selected range and thread. The address has them as `from`, `to` and `thread`. */
import { useMemo } from "preact/hooks";
import { parseDuration } from "../data/units";
import { type Changes, useParam } from "../parts/address";
import { type Axis, between, type Range, sliceOf, timeOf } from "./range";
import type { Scope, Thread, Trace } from "./trace";

export const WHOLE_TRACE: Changes = { from: undefined, to: undefined, thread: undefined };

/** As --from and --to take it. No slice has an edge finer than a microsecond. */
export const secondsOf = (axis: Axis, slice: number) =>
  String(Number((timeOf(axis, slice) / 1000).toFixed(6)));

/** The edge of a slice that is nearest to a time such as 1.5, 500ms or 00:01:30. */
export function parseEdge(axis: Axis, text: string) {
  const time = parseDuration(text.replace(/^-/, ""));
  if (time === undefined) return undefined;
  return Math.round(sliceOf(axis, (text.startsWith("-") ? -time : time) / 1e6));
}

/** A range that the address has as NAMEfrom and NAMEto. An end that it lacks is that of `usual`. */
export function useRange(axis: Axis, name: string, usual: Range) {
  const [[from], [to]] = [useParam(`${name}from`), useParam(`${name}to`)];
  return useMemo(() => {
    const [start, end] = [parseEdge(axis, from), parseEdge(axis, to)];
    if (start === undefined && end === undefined) return usual;
    return between(axis, start ?? usual.start, end ?? usual.end);
  }, [from, to]);
}

export const toRange = (axis: Axis, name: string, range?: Range): Changes => ({
  [`${name}from`]: range && secondsOf(axis, range.start),
  [`${name}to`]: range && secondsOf(axis, range.end),
});

export function useScope(trace: Trace): Scope {
  const range = useRange(trace.axis, "", trace.whole);
  const [id] = useParam("thread");
  return useMemo(() => {
    const owner = [...trace.processes, ...trace.threads].find((each) => each.id === id);
    return { range, owner };
  }, [range, id]);
}

/** The flags that narrow a command in the same way. There are none for the whole trace. */
export function flagsOf({ axis, whole }: Trace, { range, owner }: Scope) {
  const thread = owner && "tid" in owner ? (owner as Thread) : undefined;
  return [
    range !== whole && `--from ${secondsOf(axis, range.start)} --to ${secondsOf(axis, range.end)}`,
    owner && `--pid ${parseInt(owner.id)}`,
    thread?.tid && `--tid ${thread.tid}`,
  ]
    .filter(Boolean)
    .join(" ");
}
