import { useRef } from "preact/hooks";
import { visible } from "../data/format";
import { shortType, withoutArguments } from "../data/names";
import { columnsOf, hasTable } from "../data/tables";
import { TypeName } from "./chains";
import { useWidth } from "./hooks";

const LETTER_WIDTH = 7.3;
const WORD = /([\p{L}_][\p{L}\p{N}_]*)/u;

let frequencies: Map<string, number> | undefined;

/** Those of the heap's types, or else of the trace's frames, among which its types are. */
function allNames() {
  if (hasTable("types")) return columnsOf<{ type: string }>("types").type;
  return hasTable("stacks_frames") ? columnsOf<{ name: string }>("stacks_frames").name : [];
}

/** How many of those names have the word. */
function frequencyOf(word: string) {
  if (!frequencies) {
    frequencies = new Map();
    for (const name of allNames())
      for (const each of new Set(name.split(WORD)))
        frequencies.set(each, (frequencies.get(each) ?? 0) + 1);
  }
  return frequencies.get(word) ?? 0;
}

/**
 * Leaves out the commonest words first, since the rarest is what tells a type from its like. The
 * type's own name, without its arguments and outer types, is the last of the others to go.
 */
function abridge(name: string, letters: number) {
  const parts = name.split(WORD);
  const joined = () => parts.join("").replace(/…(?:(?:, |\.)…|<…>)+/g, "…");
  const own = withoutArguments(name).split(WORD).at(-2);
  const commonest = [...parts.keys()]
    .filter((at) => at % 2 === 1 && parts[at].length > 2)
    .sort((a, b) => frequencyOf(parts[b]) - frequencyOf(parts[a]))
    .slice(0, -1)
    .sort((a, b) => Number(parts[a] === own) - Number(parts[b] === own));

  for (const at of commonest) {
    if (joined().length <= letters) break;
    parts[at] = "…";
  }
  return joined();
}

/** A type's name in a table's cell: whole if it fits, else without namespaces, else abridged. */
export function FittedName({ name }: { name: string }) {
  const cell = useRef<HTMLSpanElement>(null);
  const letters = useWidth(cell) / LETTER_WIDTH || Infinity;
  const isRoot = /^(thread )?static /.test(name);
  return (
    <span ref={cell} class="fitted" title={visible(name)}>
      {name.length <= letters || isRoot ? (
        <TypeName name={name} />
      ) : (
        visible(abridge(shortType(name.slice(0, 1000)), letters))
      )}
    </span>
  );
}
