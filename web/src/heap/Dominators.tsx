import { useMemo } from "preact/hooks";
import { type Box, follow } from "../data/flame";
import { bytes, count, counted, share } from "../data/format";
import { shortType } from "../data/names";
import { ROOT } from "../data/tree";
import { go } from "../parts/address";
import { Search } from "../parts/controls";
import { FlameGraph, toBox, useZoom } from "../parts/FlameGraph";
import { useFrameSearch } from "../parts/frameSearch";
import { type Column, Grid } from "../parts/Grid";
import { Link } from "../parts/Link";
import { useChoice } from "../parts/listing";
import { Note } from "../parts/Notes";
import { numberColumn } from "../parts/numberColumn";
import { FittedName } from "../parts/FittedName";
import type { Heap } from "./heap";
import { Elsewhere } from "./links";
import { type Retention, topOf } from "./retention";

const NAME = "dominators";
const BY_SIZE = { title: "Retained", isDescending: true };

const legend = {
  label: "Root",
  managed: "Application type",
  package: "Package type",
  library: ".NET type",
  unknown: "Type of unknown origin",
};

function columnsOfBoxes(retention: Retention, title: string, whole: number): Column<Box>[] {
  const { nameOf, ownCount, retainedCount } = retention;
  return [
    { title, key: nameOf, show: (box) => <FittedName name={nameOf(box)} /> },
    numberColumn("Objects", ownCount, count),
    numberColumn("Retained objects", retainedCount, count),
    numberColumn("Retained", (box) => box.weight, bytes, whole),
  ];
}

function Children({ retention, focus }: { retention: Retention; focus: Box }) {
  const title = focus.parent ? `Under ${shortType(retention.nameOf(focus))}` : "Root";
  const rows = focus.children();
  const { chosen, onChoose } = useChoice(NAME, rows, (box) => String(box.node));

  if (rows.length === 0) return <p class="empty">These objects alone keep no others alive.</p>;
  return (
    <Grid
      label="Retained by the zoomed box"
      name={NAME}
      columns={columnsOfBoxes(retention, title, focus.weight)}
      order={BY_SIZE}
      onOpen={(box) => go(toBox(NAME, box))}
      {...{ rows, chosen, onChoose }}
    />
  );
}

/** Every box that the search finds, drawn or not. Choosing one zooms to it. */
function Matches(props: { retention: Retention; focus: Box; isMatch: boolean[] }) {
  const { retention, focus, isMatch } = props;
  const rows = useMemo(() => retention.boxes.filter((box) => isMatch[box.frame]), [isMatch]);
  const [name, ...numbers] = columnsOfBoxes(retention, "Match", rows.at(0)?.weight ?? 0);
  const placeOf = (box: Box) =>
    [...new Set([topOf(box), box.parent])]
      .flatMap((above) =>
        above?.parent && above !== box ? shortType(retention.nameOf(above)) : [],
      )
      .join(box.parent?.parent === topOf(box) ? " → " : " → … → ");

  return (
    <Grid
      label="Matches"
      name={`${NAME}.matches`}
      columns={[name, { title: "Under", key: placeOf }, ...numbers]}
      order={BY_SIZE}
      rows={rows}
      chosen={focus}
      onChoose={(box, pace) => go(toBox(NAME, box), pace)}
    />
  );
}

export function Dominators({ heap }: { heap: Heap }) {
  const retention = heap.retention();
  const { tree, root, nameOf, ownCount, retainedCount } = retention;
  const search = useFrameSearch(tree, tree.self, NAME);
  const zoomed = follow(root, useZoom(NAME));
  const amount = (weight: number) => `${bytes(weight)} · ${share(weight, root.weight)}`;
  const describe = (box: Box) =>
    ownCount(box) === null
      ? `${amount(box.weight)} in ${counted(retainedCount(box), "object")}`
      : `${counted(tree.count[box.node ?? ROOT], "object")}, retaining ${amount(box.weight)}`;

  if (root.weight === 0) return <p class="empty">The heap is empty.</p>;
  return (
    <div class="pane dominators">
      <div class="toolbar">
        <Search label="Search types" {...search.box} />
        <p role="status">
          {search.weight === undefined
            ? "A box keeps those below it alive: its width would be freed if it went."
            : `Matches retain ${amount(search.weight)}`}
          {search.isMatch && retention.hasSums && (
            <>
              {" · "}
              <Link to={{ screen: "types", "type.filter": search.box.value }}>
                Search Types too
              </Link>
            </>
          )}
        </p>
        {zoomed.parent && <Elsewhere heap={heap} type={nameOf(zoomed)} from="Dominators" />}
      </div>
      {retention.hasSums && (
        <Note text="To keep the page small, the lightest and the deepest paths are summed as (smaller) and (deeper)." />
      )}
      <FlameGraph
        label="Dominator tree"
        name={NAME}
        root={root}
        rootName="Whole heap"
        frames={tree.frames}
        isMatch={search.isMatch}
        rowHeight={24}
        suffix={(box) => ` · ${bytes(box.weight)}`}
        below={(focus) =>
          search.isMatch ? (
            <Matches retention={retention} focus={focus} isMatch={search.isMatch} />
          ) : (
            <Children retention={retention} focus={focus} />
          )
        }
        describe={describe}
        legend={legend}
      />
    </div>
  );
}
