import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { type Box, follow, inverted, NO_FRAME, pathTo, topDown } from "../data/flame";
import { share, signed } from "../data/format";
import { foldLibraries, ROOT, type Tree } from "../data/tree";
import { go, useFlag } from "./address";
import { Check, Search } from "./controls";
import { FlameGraph, toPath, useZoom } from "./FlameGraph";
import { useFrameSearch } from "./frameSearch";
import { Matches } from "./Matches";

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

const legendOfChanges = { grew: "Grew", shrank: "Shrank" };

interface Graph {
  tree: Tree;
  self: Float64Array;
  root: Box;
  swollen?: Set<number>;
  /** The same graph of other weights. */
  reweigh: (weights: Float64Array) => Graph;
}

function plainGraph(tree: Tree, self: Float64Array, draw: typeof topDown): Graph {
  return { tree, self, root: draw(tree, self), reweigh: (other) => plainGraph(tree, other, draw) };
}

function foldedGraph(folded: ReturnType<typeof foldLibraries>, weights: Float64Array): Graph {
  const { tree, places, swollen } = folded;
  const self = new Float64Array(tree.parent.length);
  weights.forEach((weight, node) => (self[places[node]] += weight));
  const reweigh = (other: Float64Array) => foldedGraph(folded, other);
  return { tree, self, swollen, root: topDown(tree, self), reweigh };
}

/** `usual` is the graph that the options and the search ask for, and `shown` also has the zoom. */
function useGraph(
  { name, tree, self }: Props,
  isInverted: boolean,
  isFolded: boolean,
  isMatch?: boolean[],
) {
  const zoom = useZoom(name);
  const folded = useMemo(
    () =>
      isFolded && !isInverted ? foldLibraries(tree, (frame) => !!isMatch?.[frame]) : undefined,
    [tree, isFolded, isInverted, isMatch],
  );
  const usual = useMemo(
    () =>
      folded ? foldedGraph(folded, self) : plainGraph(tree, self, isInverted ? inverted : topDown),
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

/** A box is the deeper in colour, the larger its change is beside the whole. So noise stays pale. */
function compare(graph: Graph, other: Other, format: Props["format"]) {
  const otherRoot = graph.reweigh(other.self).root;
  const whole = Math.max(graph.root.weight, otherRoot.weight);
  const amountsOf = (box: Box) => {
    const path = pathTo(box);
    const twin = follow(otherRoot, path);
    const weight = pathTo(twin).length === path.length ? twin.weight : 0;
    return other.isOlder ? [weight, box.weight] : [box.weight, weight];
  };

  return {
    colourOf: (box: Box) => {
      const [old, now] = amountsOf(box);
      const depth = Math.round(100 * Math.sqrt(Math.abs(now - old) / whole));
      return `color-mix(in srgb, var(${now > old ? "--grew" : "--shrank"}) ${depth}%, var(--root))`;
    },
    describe: (box: Box) => {
      const [old, now] = amountsOf(box);
      return `${format(old)} → ${format(now)} (${signed(now - old, format)})`;
    },
  };
}

/** The weights of another trace, on the same tree. */
interface Other {
  self: Float64Array;
  isOlder: boolean;
}

interface Props {
  /** The address has its search, options and zoom under this. */
  name: string;
  title: string;
  rootName: string;
  tree: Tree;
  self: Float64Array;
  /** With it, colours show the changes. */
  other?: Other;
  format: (weight: number) => string;
  /** What it says if nothing has weight. */
  none: string;
  options?: ComponentChildren;
  notes?: ComponentChildren;
}

/** A flame graph of stacks, which can be searched, inverted and folded. */
export function StackGraph(props: Props) {
  const { name, title, tree, other, format } = props;
  const [isInverted] = useFlag(`${name}.invert`);
  const [isFolded, setFolded] = useFlag(`${name}.fold`, true);
  const { box, isMatch, weight: matched } = useFrameSearch(tree, props.self, name);
  const { usual, shown } = useGraph(props, isInverted, isFolded, isMatch);
  const changes = useMemo(() => other && compare(shown, other, format), [shown, other?.self]);
  const { root } = shown;
  const amount = (weight: number) => `${format(weight)} · ${share(weight, root.weight)}`;
  const invert = (is: boolean) =>
    go({ [`${name}.invert`]: is ? "yes" : undefined, ...toPath(name, []) });
  const suffix = ({ frame, node }: Box) => {
    const line = frame === NO_FRAME ? undefined : tree.frames[frame].line;
    return (line ? `, line ${line}` : "") + (shown.swollen?.has(node ?? ROOT) ? " ⋯" : "");
  };

  return (
    <div class="pane">
      <div class="toolbar">
        <Search label="Search frames" {...box} />
        <Check label="Invert" value={isInverted} onChange={invert} />
        {!isInverted && <Check label="Fold libraries" value={isFolded} onChange={setFolded} />}
        {props.options}
        <p role="status" class="total" data-total={root.weight}>
          {matched === 0 && "No match in "}
          {!!matched && `Matches have ${amount(matched)} of `}
          <b>{format(root.weight)}</b>
          {matched === undefined && " in all"}
        </p>
      </div>
      {props.notes}
      {root.weight > 0 ? (
        <FlameGraph
          key={`${title} ${String(isInverted)}`}
          label={`Flame graph: ${title}`}
          name={name}
          root={root}
          rootName={props.rootName}
          frames={tree.frames}
          rowHeight={20}
          suffix={suffix}
          colourOf={changes?.colourOf}
          isMatch={isMatch}
          describe={changes?.describe ?? (({ weight }) => amount(weight))}
          legend={changes ? legendOfChanges : legend}
          beside={
            isMatch &&
            !!matched &&
            !isInverted && (
              <Matches
                name={name}
                tree={usual.tree}
                self={usual.self}
                isMatch={isMatch}
                format={format}
              />
            )
          }
        />
      ) : (
        <p class="empty">{props.none}</p>
      )}
    </div>
  );
}
