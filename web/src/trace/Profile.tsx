import { useMemo, useState } from "preact/hooks";
import { inverted, topDown } from "../data/flame";
import { share } from "../data/format";
import { foldLibraries, ROOT } from "../data/tree";
import { Check, Search } from "../parts/controls";
import { FlameGraph } from "../parts/FlameGraph";
import { useFrameSearch } from "../parts/frameSearch";
import { Note } from "../parts/Notes";
import type { Metric } from "./metrics";
import { type Scope, type Trace, tracksOf } from "./trace";

const legend = {
  managed: "Application",
  package: "Package",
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
  const [isFolded, setFolded] = useState(true);
  const { stacks } = trace;

  const self = useMemo(() => {
    const weights = new Float64Array(stacks.parent.length);
    for (const track of tracksOf(scope.owner ?? trace.everything, metric.name))
      weights[track.stack] += trace.tracks.weight(track, scope.range);
    return weights;
  }, [metric, scope]);
  const search = useFrameSearch(stacks, self, "flame");
  const folded = useMemo(
    () => (isFolded && !isInverted ? foldLibraries(stacks, search.isMatch) : undefined),
    [isFolded, isInverted, search.isMatch],
  );
  const root = useMemo(() => {
    if (!folded) return (isInverted ? inverted : topDown)(stacks, self);
    const weights = new Float64Array(folded.tree.parent.length);
    self.forEach((weight, node) => (weights[folded.places[node]] += weight));
    return topDown(folded.tree, weights);
  }, [self, folded, isInverted]);
  const amount = (weight: number) => `${metric.format(weight)} · ${share(weight, root.weight)}`;

  return (
    <div class="pane">
      <div class="toolbar">
        <Search label="Search frames" {...search.box} />
        <Check label="Invert" value={isInverted} onChange={setInverted} />
        {!isInverted && <Check label="Fold libraries" value={isFolded} onChange={setFolded} />}
        <p role="status" class="total" data-total={root.weight}>
          {search.weight === 0 && "No match in "}
          {!!search.weight && `Matches have ${amount(search.weight)} of `}
          <b>{metric.format(root.weight)}</b>
          {search.weight === undefined && " in all"}
        </p>
      </div>
      {metric.fault && <Note text={metric.fault} isWarning />}
      {metric.caveat && <Note text={metric.caveat} />}
      {root.weight > 0 ? (
        <FlameGraph
          key={`${metric.name} ${String(isInverted)}`}
          label={`Flame graph: ${metric.title}`}
          name="flame"
          root={root}
          rootName={scope.owner?.title ?? "All threads"}
          frames={stacks.frames}
          rowHeight={20}
          suffix={(box) => (folded?.swollen.has(box.node ?? ROOT) ? " ⋯" : "")}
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
