import { useMemo, useState } from "preact/hooks";
import { type Box, topDown } from "../data/flame";
import { bytes, count, counted, share } from "../data/format";
import { shortType } from "../data/names";
import { kindByOwner, readTree, ROOT, totalsOf } from "../data/tree";
import { TypeName } from "../parts/chains";
import { Search } from "../parts/controls";
import { FlameGraph } from "../parts/FlameGraph";
import { useFrameSearch } from "../parts/frameSearch";
import { type Column, Grid } from "../parts/Grid";
import { Note } from "../parts/Notes";
import { numberColumn } from "./columns";

/** Every frame of this tree is a label. They get the colours of the code that they come from. */
function readRetention() {
  const tree = readTree("retention");
  for (const frame of tree.frames) {
    frame.isType = !frame.name.startsWith("(");
    if (frame.isType) frame.kind = kindByOwner(frame);
  }
  tree.parent.forEach((parent, node) => {
    if (parent === ROOT && node !== ROOT) tree.frames[tree.frame[node]].kind = "label";
  });
  return { tree, root: topDown(tree, tree.self), objects: totalsOf(tree, tree.count) };
}

export function Dominators() {
  const { tree, root, objects } = useMemo(readRetention, []);
  const search = useFrameSearch(tree, tree.self, "dominators");
  const amount = (weight: number) => `${bytes(weight)} · ${share(weight, root.weight)}`;
  const describe = (box: Box) =>
    `${amount(box.weight)} · ${counted(objects[box.node ?? ROOT], "object")}`;
  const [chosen, setChosen] = useState<Box>();
  const nameOf = (box: Box) => tree.frames[box.frame].name;
  const columns = (focus: Box): Column<Box>[] => [
    {
      title: focus.parent ? `Under ${shortType(nameOf(focus))}` : "Root",
      key: nameOf,
      show: (box) => <TypeName name={nameOf(box)} />,
    },
    numberColumn("Objects", (box) => objects[box.node ?? ROOT], count),
    numberColumn("Retained", (box) => box.weight, bytes, focus.weight),
  ];
  const isFolded = tree.frames.some(({ name }) => name === "(smaller)" || name === "(deeper)");

  if (root.weight === 0) return <p class="empty">The heap is empty.</p>;
  return (
    <div class="pane dominators">
      <div class="toolbar">
        <Search label="Search types" {...search.box} />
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
        name="dominators"
        root={root}
        rootName="Whole heap"
        frames={tree.frames}
        isMatch={search.isMatch}
        rowHeight={28}
        suffix={(box) => ` · ${bytes(box.weight)}`}
        below={(focus, zoomTo) => (
          <Grid
            label="Retained by the zoomed box"
            columns={columns(focus)}
            rows={focus.children().length > 0 ? focus.children() : [focus]}
            order={{ title: "Retained", isDescending: true }}
            chosen={chosen}
            onChoose={setChosen}
            onOpen={zoomTo}
          />
        )}
        describe={describe}
        legend={{
          label: "Root",
          managed: "Application type",
          package: "Package type",
          library: ".NET type",
        }}
      />
    </div>
  );
}
