import { useMemo } from "preact/hooks";
import { type Box, topDown } from "../data/flame";
import { bytes, counted, share } from "../data/format";
import { isOfLibrary } from "../data/names";
import { readTree, ROOT, totalsOf } from "../data/tree";
import { Search } from "../parts/controls";
import { FlameGraph } from "../parts/FlameGraph";
import { useFrameSearch } from "../parts/frameSearch";
import { Note } from "../parts/Notes";

/** Every frame of this tree is a label. They get the colours of the code that they come from. */
function readRetention() {
  const tree = readTree("retention");
  for (const frame of tree.frames)
    if (!frame.name.startsWith("(")) frame.kind = isOfLibrary(frame.name) ? "library" : "managed";
  tree.parent.forEach((parent, node) => {
    if (parent === ROOT && node !== ROOT) tree.frames[tree.frame[node]].kind = "label";
  });
  return { tree, root: topDown(tree, tree.self), objects: totalsOf(tree, tree.count) };
}

export function Dominators() {
  const { tree, root, objects } = useMemo(readRetention, []);
  const search = useFrameSearch(tree, tree.self);
  const amount = (weight: number) => `${bytes(weight)} · ${share(weight, root.weight)}`;
  const describe = (box: Box) =>
    `${amount(box.weight)} · ${counted(objects[box.node ?? ROOT], "object")}`;
  const isFolded = tree.frames.some(({ name }) => name === "(smaller)" || name === "(deeper)");

  if (root.weight === 0) return <p class="empty">The heap is empty.</p>;
  return (
    <div class="pane">
      <div class="toolbar">
        <Search label="Search types" value={search.text} onChange={search.setText} />
        <p role="status">
          {search.weight === undefined
            ? "Each box keeps those below it alive: its width is what would be freed if it went."
            : `Matches retain ${amount(search.weight)}`}
        </p>
      </div>
      {isFolded && (
        <Note text="To keep the page small, the lightest and the deepest paths are summed as (smaller) and (deeper)." />
      )}
      <FlameGraph
        label="Dominator tree"
        root={root}
        rootName="Whole heap"
        frames={tree.frames}
        isMatch={search.isMatch}
        describe={describe}
        legend={{ label: "Root", managed: "Application type", library: ".NET type" }}
      />
    </div>
  );
}
