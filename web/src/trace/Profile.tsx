import { useMemo } from "preact/hooks";
import type { Frame } from "../data/tree";
import { quoted } from "../filter/syntax";
import type { Changes } from "../parts/address";
import { toPath } from "../parts/FlameGraph";
import { Note } from "../parts/Notes";
import { StackGraph } from "../parts/StackGraph";
import type { Metric } from "./metrics";
import { type Scope, type Trace, tracksOf } from "./trace";

const NAME = "flame";

export const toGraph = (metric: string): Changes => ({ show: metric, ...toPath(NAME, []) });

/** For a link to a flame graph in which a frame stands out. */
export const toFrame = (metric: Metric, frame: Frame): Changes => ({
  screen: "timeline",
  ...toGraph(metric.name),
  [`${NAME}.filter`]: `name == ${quoted(frame.name)}`,
  [`${NAME}.invert`]: undefined,
});

interface Props {
  trace: Trace;
  metric: Metric;
  scope: Scope;
}

export function Profile({ trace, metric, scope }: Props) {
  const { stacks } = trace;
  const self = useMemo(() => {
    const weights = new Float64Array(stacks.parent.length);
    for (const track of tracksOf(scope.owner ?? trace.everything, metric.name))
      weights[track.stack] += trace.tracks.weight(track, scope.range);
    return weights;
  }, [metric, scope]);

  return (
    <StackGraph
      name={NAME}
      title={metric.title}
      rootName={scope.owner?.title ?? "All threads"}
      tree={stacks}
      self={self}
      format={metric.format}
      none="The selection has no samples of this kind."
      notes={
        <>
          {metric.fault && <Note text={metric.fault} isWarning />}
          {metric.caveat && <Note text={metric.caveat} />}
        </>
      }
    />
  );
}
