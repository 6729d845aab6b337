import { useMemo, useState } from "preact/hooks";
import { inverted, topDown } from "../data/flame";
import { share } from "../data/format";
import { foldLibraries } from "../data/tree";
import { Check, Search } from "../parts/controls";
import { FlameGraph } from "../parts/FlameGraph";
import { useFrameSearch } from "../parts/frameSearch";
import { Note } from "../parts/Notes";
import type { Metric } from "./metrics";
import { type Scope, type Trace, tracksOf } from "./trace";

const legend = {
  managed: "Application",
  library: ".NET",
  native: "Native",
  kernel: "Kernel",
  unnamed: "Unnamed",
  label: "Type or state",
};

interface Props {
  trace: Trace;
  metric: Metric;
  scope: Scope;
}

export function Profile({ trace, metric, scope }: Props) {
  const [isInverted, setInverted] = useState(false);
  const [isFolded, setFolded] = useState(false);
  const folded = useMemo(() => (isFolded ? foldLibraries(trace.stacks) : undefined), [isFolded]);
  const tree = folded?.tree ?? trace.stacks;

  const self = useMemo(() => {
    const weights = new Float64Array(tree.parent.length);
    for (const track of tracksOf(scope.owner ?? trace.everything, metric.name))
      weights[folded?.places[track.stack] ?? track.stack] += trace.tracks.weight(
        track,
        scope.range,
      );
    return weights;
  }, [tree, metric, scope]);
  const root = useMemo(() => (isInverted ? inverted : topDown)(tree, self), [self, isInverted]);
  const search = useFrameSearch(tree, self);
  const amount = (weight: number) => `${metric.format(weight)} · ${share(weight, root.weight)}`;

  return (
    <div class="pane">
      <div class="toolbar">
        <Search label="Search frames" value={search.text} onChange={search.setText} />
        <Check label="Invert" value={isInverted} onChange={setInverted} />
        <Check label="Fold .NET's frames" value={isFolded} onChange={setFolded} />
        <p role="status" class="total" data-total={root.weight}>
          {search.weight !== undefined && `Matches: ${amount(search.weight)} of `}
          <b>{metric.format(root.weight)}</b> in all
        </p>
      </div>
      {metric.fault && <Note text={metric.fault} isWarning />}
      {metric.caveat && <Note text={metric.caveat} />}
      {root.weight > 0 ? (
        <FlameGraph
          label={`Flame graph: ${metric.title}`}
          root={root}
          rootName={scope.owner?.title ?? "All threads"}
          frames={tree.frames}
          isMatch={search.isMatch}
          describe={(box) => amount(box.weight)}
          legend={legend}
        />
      ) : (
        <p class="empty">The selection has no samples of this kind.</p>
      )}
    </div>
  );
}
