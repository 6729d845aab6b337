import { useMemo } from "preact/hooks";
import { type Frame, type Tree, weightUnder, type Weights } from "../data/tree";
import { recordSubject, type Searchable } from "../filter/records";
import { useFilter } from "./listing";

const columns: Searchable<Frame>[] = [{ title: "Name", key: (frame) => frame.name }];

/** A search among a tree's frames. Its `weight` also counts those too narrow to be drawn. */
export function useFrameSearch(tree: Tree, self: Weights, name: string) {
  const subject = useMemo(() => recordSubject(tree.frames, columns), [tree]);
  const { passes, search } = useFilter(name, subject);
  const isMatch = useMemo(() => passes && tree.frames.map(passes), [tree, passes]);
  const weight = useMemo(() => isMatch && weightUnder(tree, self, isMatch), [tree, self, isMatch]);
  return { box: search, isMatch, weight };
}
