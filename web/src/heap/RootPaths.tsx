import { sumOf } from "../data/basics";
import { bytes, counted, share } from "../data/format";
import { useFlag } from "../parts/address";
import { Check } from "../parts/controls";
import { Note } from "../parts/Notes";
import type { Heap, HeapType } from "./heap";
import { LinkedPath } from "./links";

/** Why the objects of a type are alive. */
export function RootPaths({ heap, type }: { heap: Heap; type: HeapType }) {
  const [isFull, setFull] = useFlag("type.full");
  const paths = heap.pathsOf(type, isFull);
  const rest = type.count - sumOf(paths, (path) => path.count);
  return (
    <>
      <div class="lead">
        <p class="quiet">Each object counts under one path, its shortest.</p>
        <Check label="Every step" value={isFull} onChange={setFull} />
      </div>
      {paths.map((path, index) => (
        <section key={index} class="route">
          <p>
            <b>{counted(path.count, "object")}</b> {bytes(path.bytes)}
            {path.count < type.count && `, ${share(path.bytes, type.bytes)} of the type's bytes`}
          </p>
          <LinkedPath heap={heap} steps={path.steps} />
        </section>
      ))}
      {rest > 0 && (
        <Note
          text={`The paths of ${counted(rest, "object")} are left out of the page. 'clrlens heap paths' shows all.`}
        />
      )}
    </>
  );
}
