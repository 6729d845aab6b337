/** A call tree as arrays by node. Node 0 is the root, and a parent comes before its children. */
import { visible } from "./format";
import { isOfLibrary } from "./names";
import { columnsOf, rowsOf } from "./tables";

export type FrameKind = "managed" | "library" | "native" | "kernel" | "unnamed" | "label" | "root";

export interface Frame {
  name: string;
  kind: FrameKind;
  module?: string;
  file?: string;
  line?: number;
}

export interface Tree {
  frames: Frame[];
  parent: number[];
  frame: number[];
}

/** What ends at each node of a tree. */
export type Weights = ArrayLike<number>;

export const ROOT = 0;

export function readTree(name: string) {
  type Node = Record<"parent" | "frame" | "self" | "count", number>;
  const frames = rowsOf<Frame>(`${name}_frames`);
  for (const frame of frames) {
    frame.name = visible(frame.name);
    if (frame.kind === "managed" && [frame.name, frame.module ?? ""].some(isOfLibrary))
      frame.kind = "library";
  }
  return { frames, ...columnsOf<Node>(name) };
}

/** The frames from a node up to the root. */
export function stackOf(tree: Tree, node: number) {
  const stack: Frame[] = [];
  for (; node !== ROOT; node = tree.parent[node]) stack.push(tree.frames[tree.frame[node]]);
  return stack;
}

/** Each node's weight with that of all below it. */
export function totalsOf(tree: Tree, self: Weights) {
  const totals = Float64Array.from(self);
  for (let node = totals.length - 1; node > ROOT; node--) totals[tree.parent[node]] += totals[node];
  return totals;
}

/** The weight of the stacks that have a matching frame, each counted once. */
export function weightUnder(tree: Tree, self: Weights, isMatch: boolean[]) {
  const isUnder = new Uint8Array(self.length);
  let sum = 0;
  for (let node = ROOT + 1; node < self.length; node++) {
    if (!isUnder[tree.parent[node]] && !isMatch[tree.frame[node]]) continue;
    isUnder[node] = 1;
    sum += self[node];
  }
  return sum;
}

/** The tree with only the first of each run of .NET's own frames, and where each node went. */
export function foldLibraries(tree: Tree) {
  const folded: Tree = { frames: tree.frames, parent: [ROOT], frame: [0] };
  const places = new Uint32Array(tree.parent.length);
  const known = new Map<number, number>();
  const isLibrary = (node: number) =>
    node !== ROOT && tree.frames[tree.frame[node]].kind === "library";

  for (let node = ROOT + 1; node < places.length; node++) {
    const parent = places[tree.parent[node]];
    const key = parent * tree.frames.length + tree.frame[node];
    if (isLibrary(node) && isLibrary(tree.parent[node])) {
      places[node] = parent;
      continue;
    }
    if (!known.has(key)) {
      known.set(key, folded.parent.push(parent) - 1);
      folded.frame.push(tree.frame[node]);
    }
    places[node] = known.get(key) ?? ROOT;
  }
  return { tree: folded, places };
}
