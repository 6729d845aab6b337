import { useMemo } from "preact/hooks";
import { share } from "../data/format";
import { ROOT, totalsOf, type Tree, type Weights } from "../data/tree";
import { go } from "./address";
import { TypeName } from "./chains";
import { toPath, useZoom } from "./FlameGraph";
import { type Column, Grid } from "./Grid";

interface Match {
  frame: number;
  /** Of all stacks that have it, each counted once. */
  weight: number;
  heaviestNode: number;
}

interface Props {
  /** That of the flame graph. */
  name: string;
  tree: Tree;
  self: Weights;
  isMatch: boolean[];
  format: (weight: number) => string;
}

function pathOf(tree: Tree, node: number) {
  const path: number[] = [];
  for (; node !== ROOT; node = tree.parent[node]) path.push(tree.frame[node]);
  return path.reverse();
}

function findMatches({ tree, self, isMatch }: Props) {
  const totals = totalsOf(tree, self);
  const matches = new Map<number, Match>();
  const isRepeated = (node: number) => {
    let above = tree.parent[node];
    while (above !== ROOT && tree.frame[above] !== tree.frame[node]) above = tree.parent[above];
    return above !== ROOT;
  };

  for (let node = ROOT + 1; node < totals.length; node++) {
    const frame = tree.frame[node];
    if (!isMatch[frame] || totals[node] === 0 || isRepeated(node)) continue;
    const match = matches.get(frame) ?? { frame, weight: 0, heaviestNode: node };
    match.weight += totals[node];
    if (totals[node] > totals[match.heaviestNode]) match.heaviestNode = node;
    matches.set(frame, match);
  }
  return { rows: [...matches.values()].sort((a, b) => b.weight - a.weight), whole: totals[ROOT] };
}

/** The frames that a search found, however small. Each leads to its heaviest box. */
export function Matches(props: Props) {
  const { name, tree, self, isMatch, format } = props;
  const { rows, whole } = useMemo(() => findMatches(props), [tree, self, isMatch]);
  const zoomed = useZoom(name).at(-1);
  const chosen = rows.find(({ frame }) => frame === zoomed);
  const nameOf = ({ frame }: Match) => tree.frames[frame].name;
  const amount = { isNumber: true, key: (match: Match) => match.weight };
  const columns: Column<Match>[] = [
    {
      title: "Match",
      key: nameOf,
      show: (match) => (
        <TypeName
          name={nameOf(match)}
          isMethod={tree.frames[match.frame].kind !== "label" && !tree.frames[match.frame].isType}
        />
      ),
    },
    { title: "Total", width: 96, ...amount, text: ({ weight }) => format(weight) },
    { title: "Share", width: 76, ...amount, text: ({ weight }) => share(weight, whole) },
  ];

  return (
    <div class="matches">
      <Grid
        label="Matches"
        name={`${name}.matches`}
        {...{ columns, rows, chosen }}
        order={{ title: "Total", isDescending: true }}
        onChoose={(match, pace) => go(toPath(name, pathOf(tree, match.heaviestNode)), pace)}
        onEscape={() => go(toPath(name, []))}
      />
    </div>
  );
}
