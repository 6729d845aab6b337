import { useMemo, useState } from "preact/hooks";
import { matcher } from "../data/names";
import { type Tree, weightUnder, type Weights } from "../data/tree";

/** A search among a tree's frames. Its `weight` also counts those too narrow to be drawn. */
export function useFrameSearch(tree: Tree, self: Weights) {
  const [text, setText] = useState("");
  const isMatch = useMemo(() => {
    const matches = matcher(text);
    return text.trim() ? tree.frames.map((frame) => matches(frame.name)) : undefined;
  }, [tree, text]);
  const weight = useMemo(() => isMatch && weightUnder(tree, self, isMatch), [tree, self, isMatch]);
  return { text, setText, isMatch, weight };
}
