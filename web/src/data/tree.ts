/** A call tree as arrays by node. Node 0 is the root, and a parent comes before its children. */
import { visible } from "./format";
import { columnsOf, rowsOf } from "./tables";

export type FrameKind =
  | "managed"
  | "package"
  | "library"
  | "unknown"
  | "native"
  | "kernel"
  | "unnamed"
  | "label"
  | "root";

export interface Frame {
  name: string;
  kind: FrameKind;
  owner?: "user" | "package" | "runtime" | "unknown";
  module?: string;
  file?: string;
  line?: number;
  isType?: boolean;
}

export interface Tree {
  frames: Frame[];
  parent: number[];
  frame: number[];
}

/** What ends at each node of a tree. */
export type Weights = ArrayLike<number>;

export const ROOT = 0;

const kinds = {
  user: "managed",
  package: "package",
  runtime: "library",
  unknown: "unknown",
} as const;

/** Code is "managed" only if it is known to be the user's. */
export const kindByOwner = ({ owner = "unknown" }: Pick<Frame, "owner">): FrameKind => kinds[owner];

export const mayBeUsers = ({ kind }: Frame) => kind === "managed" || kind === "unknown";

/** A frame as the page holds it, made ready to be shown. */
export const readFrame = (frame: Frame): Frame => ({
  ...frame,
  name: visible(frame.name),
  kind: frame.kind === "managed" ? kindByOwner(frame) : frame.kind,
});

export function readTree(name: string) {
  type Node = Record<"parent" | "frame" | "self" | "count", number>;
  const frames = rowsOf<Frame>(`${name}_frames`).map(readFrame);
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

/** The nodes of other people's methods that have some of the user's code below them. */
function findWrappers(tree: Tree) {
  const leadsToUser = new Uint8Array(tree.parent.length);
  const kindOf = (node: number) => tree.frames[tree.frame[node]].kind;
  for (let node = leadsToUser.length - 1; node > ROOT; node--)
    if (leadsToUser[node] || mayBeUsers(tree.frames[tree.frame[node]]))
      leadsToUser[tree.parent[node]] = 1;
  return (node: number) => leadsToUser[node] === 1 && /library|package/.test(kindOf(node));
}

/**
 * The tree with only the first of each run of frames in one library, and where each node went.
 * On the way to the user's code, all libraries count as one.
 * Frames that are `isKept` stay. The nodes that took others in are `swollen`.
 * Down to the end of `path` just the frames of that stay, so a zoom outlives a change of `isKept`.
 */
export function foldLibraries(tree: Tree, isKept: (frame: number) => boolean, path: number[] = []) {
  const folded: Tree = { frames: tree.frames, parent: [ROOT], frame: [0] };
  const places = new Uint32Array(tree.parent.length);
  const isWrapper = findWrappers(tree);
  const swollen = new Set<number>();
  const known = new Map<number, number>();
  const libraries = tree.frames.map((frame) =>
    mayBeUsers(frame) || frame.kind === "label" ? undefined : `${frame.kind} ${frame.module ?? ""}`,
  );
  const depthsOnPath = new Map([[ROOT, 0]]);

  for (let node = ROOT + 1; node < places.length; node++) {
    const [caller, frame] = [tree.parent[node], tree.frame[node]];
    const isInRun =
      caller !== ROOT &&
      (libraries[frame] === libraries[tree.frame[caller]] ||
        (isWrapper(node) && isWrapper(caller)));
    const depth = depthsOnPath.get(places[caller]) ?? path.length;
    const isNextStep = frame === path[depth];
    if (isInRun && libraries[frame] && !(depth < path.length ? isNextStep : isKept(frame))) {
      swollen.add((places[node] = places[caller]));
      continue;
    }
    const key = places[caller] * tree.frames.length + frame;
    if (!known.has(key)) {
      known.set(key, folded.parent.push(places[caller]) - 1);
      folded.frame.push(frame);
    }
    places[node] = known.get(key) ?? ROOT;
    if (isNextStep) depthsOnPath.set(places[node], depth + 1);
  }
  return { tree: folded, places, swollen };
}
