import { useMemo } from "preact/hooks";
import { type Box, follow, inverted, pathTo, topDown } from "../data/flame";
import { share } from "../data/format";
import { foldLibraries, type Frame, ROOT, type Tree, type Weights } from "../data/tree";
import { quoted } from "../filter/syntax";
import { type Changes, go, useFlag } from "../parts/address";
import { Check, Search } from "../parts/controls";
import { FlameGraph, toPath, useZoom } from "../parts/FlameGraph";
import { useFrameSearch } from "../parts/frameSearch";
import { Matches } from "../parts/Matches";
import { Note } from "../parts/Notes";
import type { Metric } from "./metrics";
import { type Scope, type Trace, tracksOf } from "./trace";

const NAME = "flame";

const legend = {
  managed: "Application",
  package: "Package",
  library: ".NET",
  unknown: "Owner unknown",
  native: "Native",
  kernel: "Kernel",
  unnamed: "Unnamed",
  label: "Type or state",
};

export const toGraph = (metric: string): Changes => ({ show: metric, ...toPath(NAME, []) });

/** For a link to a flame graph in which a frame stands out. */
export const toFrame = (metric: Metric, frame: Frame): Changes => ({
  screen: "timeline",
  ...toGraph(metric.name),
  [`${NAME}.filter`]: `name == ${quoted(frame.name)}`,
  [`${NAME}.invert`]: undefined,
});

interface Graph {
  tree: Tree;
  self: Weights;
  root: Box;
  swollen?: Set<number>;
}

function foldedGraph(
  { tree, places, swollen }: ReturnType<typeof foldLibraries>,
  weights: Float64Array,
): Graph {
  const self = new Float64Array(tree.parent.length);
  weights.forEach((weight, node) => (self[places[node]] += weight));
  return { tree, self, swollen, root: topDown(tree, self) };
}

/** `usual` is the graph that the options and the search ask for, and `shown` also has the zoom. */
function useGraph(
  tree: Tree,
  self: Float64Array,
  isInverted: boolean,
  isFolded: boolean,
  isMatch?: boolean[],
) {
  const zoom = useZoom(NAME);
  const folded = useMemo(
    () =>
      isFolded && !isInverted ? foldLibraries(tree, (frame) => !!isMatch?.[frame]) : undefined,
    [isFolded, isInverted, isMatch],
  );
  const usual = useMemo(
    (): Graph =>
      folded
        ? foldedGraph(folded, self)
        : { tree, self, root: (isInverted ? inverted : topDown)(tree, self) },
    [self, folded, isInverted],
  );
  const shown = useMemo(() => {
    if (isInverted || pathTo(follow(usual.root, zoom)).length === zoom.length) return usual;
    return foldedGraph(
      foldLibraries(tree, (frame) => !isFolded || !!isMatch?.[frame], zoom),
      self,
    );
  }, [usual, zoom]);
  return { usual, shown };
}

interface Props {
  trace: Trace;
  metric: Metric;
  scope: Scope;
}

export function Profile({ trace, metric, scope }: Props) {
  const [isInverted] = useFlag(`${NAME}.invert`);
  const [isFolded, setFolded] = useFlag(`${NAME}.fold`, true);
  const { stacks } = trace;

  const self = useMemo(() => {
    const weights = new Float64Array(stacks.parent.length);
    for (const track of tracksOf(scope.owner ?? trace.everything, metric.name))
      weights[track.stack] += trace.tracks.weight(track, scope.range);
    return weights;
  }, [metric, scope]);
  const { box, isMatch, weight: matched } = useFrameSearch(stacks, self, NAME);
  const { usual, shown } = useGraph(stacks, self, isInverted, isFolded, isMatch);
  const { root } = shown;
  const amount = (weight: number) => `${metric.format(weight)} · ${share(weight, root.weight)}`;
  const invert = (is: boolean) =>
    go({ [`${NAME}.invert`]: is ? "yes" : undefined, ...toPath(NAME, []) });

  return (
    <div class="pane">
      <div class="toolbar">
        <Search label="Search frames" {...box} />
        <Check label="Invert" value={isInverted} onChange={invert} />
        {!isInverted && <Check label="Fold libraries" value={isFolded} onChange={setFolded} />}
        <p role="status" class="total" data-total={root.weight}>
          {matched === 0 && "No match in "}
          {!!matched && `Matches have ${amount(matched)} of `}
          <b>{metric.format(root.weight)}</b>
          {matched === undefined && " in all"}
        </p>
      </div>
      {metric.fault && <Note text={metric.fault} isWarning />}
      {metric.caveat && <Note text={metric.caveat} />}
      {root.weight > 0 ? (
        <FlameGraph
          key={`${metric.name} ${String(isInverted)}`}
          label={`Flame graph: ${metric.title}`}
          name={NAME}
          root={root}
          rootName={scope.owner?.title ?? "All threads"}
          frames={stacks.frames}
          rowHeight={20}
          suffix={({ node }) => (shown.swollen?.has(node ?? ROOT) ? " ⋯" : "")}
          isMatch={isMatch}
          describe={({ weight }) => amount(weight)}
          legend={legend}
          beside={
            isMatch &&
            !!matched &&
            !isInverted && (
              <Matches
                name={NAME}
                tree={usual.tree}
                self={usual.self}
                isMatch={isMatch}
                format={metric.format}
              />
            )
          }
        />
      ) : (
        <p class="empty">The selection has no samples of this kind.</p>
      )}
    </div>
  );
}
