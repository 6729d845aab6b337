/** The dominator tree, merged by type: see src/analysis/heap/retention.c. */
import { append } from "../data/basics";
import { type Box, topDown } from "../data/flame";
import { visible } from "../data/format";
import { kindByOwner, readTree, ROOT, totalsOf } from "../data/tree";

export type Retention = ReturnType<typeof readRetention>;

const SUMS = ["(smaller)", "(deeper)"];

export function readRetention() {
  const tree = readTree("retention");
  const root = topDown(tree, tree.self);
  const retainedCounts = totalsOf(tree, tree.count);
  const nameOf = (box: Box) => tree.frames[box.frame].name;

  // Every frame of this tree is a label. Types get the colours of the code that they come from.
  const roots = new Set(root.children().map((box) => box.frame));
  tree.frames.forEach((frame, index) => {
    frame.isType = !roots.has(index) && !SUMS.includes(frame.name);
    if (frame.isType) frame.kind = kindByOwner(frame);
  });

  const boxes = [...root.children()];
  for (const box of boxes) for (const child of box.children()) boxes.push(child);
  boxes.sort((a, b) => b.weight - a.weight);
  const byName = new Map<string, Box[]>();
  for (const box of boxes) append(byName, nameOf(box), box);

  return {
    tree,
    root,
    nameOf,
    /** The heaviest first. */
    boxes,
    boxesNamed: (name: string) => byName.get(visible(name)) ?? [],
    hasSums: SUMS.some((name) => byName.has(name)),
    /** Of the box's own type. A root has none. */
    ownCount: (box: Box) => (box.parent?.parent ? tree.count[box.node ?? ROOT] : null),
    retainedCount: (box: Box) => retainedCounts[box.node ?? ROOT],
  };
}

/** The root that a box is under. */
export function topOf(box: Box) {
  while (box.parent?.parent) box = box.parent;
  return box;
}
