/** The ways from one of the heap's screens to another. */
import { useMemo } from "preact/hooks";
import type { Box } from "../data/flame";
import { visible } from "../data/format";
import { hasTable, columnsOf } from "../data/tables";
import type { Changes } from "../parts/address";
import { TypeName } from "../parts/chains";
import { toBox } from "../parts/FlameGraph";
import type { Column } from "../parts/Grid";
import { Link } from "../parts/Link";
import { toRow } from "../parts/listing";
import { FittedName } from "../parts/FittedName";
import type { Heap, Step } from "./heap";
import { topOf } from "./retention";
import { readSuspects } from "./suspect";

export const toType = (name: string): Changes => ({ screen: "types", ...toRow("type", name) });

export const toDominator = (box: Box): Changes => ({
  screen: "dominators",
  ...toBox("dominators", box),
  "dominators.filter": undefined,
});

/** The heaviest box of a type, under that root if it has one there. */
export function findBox(heap: Heap, name: string, root?: string) {
  const { boxesNamed } = heap.retention();
  const top = root === undefined ? undefined : boxesNamed(root).at(0);
  return boxesNamed(name).find((box) => topOf(box) === top) ?? top ?? boxesNamed(name).at(0);
}

export const typeColumn: Column<{ type: string }> = {
  title: "Type",
  key: (row) => row.type,
  show: (row) => <FittedName name={row.type} />,
};

/** A type leads to its paths and referrers, and a root to all that it retains. */
export function StepLink({ heap, step }: { heap?: Heap; step: Step }) {
  if (typeof step === "string") {
    const box = heap && findBox(heap, step);
    const text = <b>{visible(step)}</b>;
    return box ? <Link to={toDominator(box)}>{text}</Link> : text;
  }
  const text = <TypeName name={step[0]} />;
  return heap?.typeNamed(step[1]) ? <Link to={toType(step[1])}>{text}</Link> : text;
}

export function LinkedPath({ heap, steps }: { heap?: Heap; steps: Step[] }) {
  return (
    <ol class="path">
      {steps.map((step, index) => (
        <li key={index}>
          <StepLink heap={heap} step={step} />
        </li>
      ))}
    </ol>
  );
}

function placesOf(heap: Heap, type: string) {
  const rowIn = (name: string) =>
    hasTable(name) ? columnsOf<{ type: string }>(name).type.indexOf(type) : -1;
  const suspect = readSuspects().findIndex((it) => it.type === type || it.held_type === type);
  const [box, leak] = [findBox(heap, type), rowIn("leaks")];
  const places: Record<string, Changes | false | undefined> = {
    Suspects: suspect >= 0 && { screen: "suspects", suspect: String(suspect + 1) },
    Growth: rowIn("growth") >= 0 && { screen: "growth", ...toRow("growth", type) },
    Leaks: leak >= 0 && { screen: "leaks", ...toRow("leak", String(leak + 1)) },
    Types: heap.typeNamed(type) && toType(type),
    Dominators: box && toDominator(box),
  };
  return Object.entries(places).flatMap(([title, to]) => (to ? [{ title, to }] : []));
}

/** A link to each other screen that shows the type. */
export function Elsewhere({ heap, type, from }: { heap: Heap; type: string; from: string }) {
  const places = useMemo(() => placesOf(heap, type), [heap, type]);
  const others = places.filter(({ title }) => title !== from);
  return others.length === 0 ? null : (
    <nav class="elsewhere" aria-label="The type in other views">
      See it in
      {others.map(({ title, to }) => (
        <Link key={title} to={to}>
          {title}
        </Link>
      ))}
    </nav>
  );
}
