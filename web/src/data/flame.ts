/** The boxes of a flame graph. They are made on demand, since most are too narrow to be drawn. */
import { append, sumOf } from "./basics";
import { ROOT, totalsOf, type Tree, type Weights } from "./tree";

export const NO_FRAME = -1;

export interface Box {
  frame: number;
  weight: number;
  /** The node of the tree, where a box has just one. */
  node?: number;
  parent?: Box;
  /** The heaviest first. */
  children: () => Box[];
}

function box(fields: Omit<Box, "children">, expand: (parent: Box) => Box[]): Box {
  let children: Box[] | undefined;
  const made: Box = {
    ...fields,
    children: () => (children ??= expand(made).sort((a, b) => b.weight - a.weight)),
  };
  return made;
}

/** Callers above those that they call. */
export function topDown(tree: Tree, self: Weights): Box {
  const totals = totalsOf(tree, self);
  const children = new Map<number, number[]>();
  for (let node = ROOT + 1; node < totals.length; node++)
    if (totals[node] > 0) append(children, tree.parent[node], node);

  const at = (node: number, parent?: Box): Box =>
    box(
      { frame: parent ? tree.frame[node] : NO_FRAME, weight: totals[node], node, parent },
      (made) => (children.get(node) ?? []).map((child) => at(child, made)),
    );
  return at(ROOT);
}

/** Leaves first, each above its callers. */
export function inverted(tree: Tree, self: Weights): Box {
  type Climber = { node: number; weight: number };

  const of = (climbers: Climber[], frame: number, parent?: Box): Box =>
    box({ frame, parent, weight: sumOf(climbers, (each) => each.weight) }, (made) => {
      const byFrame = new Map<number, Climber[]>();
      for (const { node, weight } of climbers)
        if (node !== ROOT) append(byFrame, tree.frame[node], { node: tree.parent[node], weight });
      return [...byFrame].map(([next, those]) => of(those, next, made));
    });
  const leaves = Array.from(self, (weight, node) => ({ node, weight }));
  return of(
    leaves.filter((leaf) => leaf.weight > 0),
    NO_FRAME,
  );
}

/** The frames down to a box. Unlike the box, they still mean something when the weights change. */
export function pathTo(end: Box) {
  const path: number[] = [];
  for (let at = end; at.parent; at = at.parent) path.push(at.frame);
  return path.reverse();
}

/** The deepest box that there is on a path. */
export function follow(root: Box, path: number[]) {
  let at = root;
  for (const frame of path) {
    const next = at.children().find((child) => child.frame === frame);
    if (!next) break;
    at = next;
  }
  return at;
}
