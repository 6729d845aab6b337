import { sumOf } from "../data/basics";
import { bytes, counted, share } from "../data/format";
import { Path } from "../parts/chains";
import { Note } from "../parts/Notes";
import type { Heap, HeapType } from "./heap";

/** Why the objects of a type are alive. */
export function RootPaths({ heap, type }: { heap: Heap; type: HeapType }) {
  const paths = heap.pathsOf(type);
  const rest = type.count - sumOf(paths, (path) => path.count);
  return (
    <>
      <h3>Paths from the roots</h3>
      {paths.map((path) => (
        <section key={path.step} class="route">
          <p>
            <b>{share(path.bytes, type.bytes)}</b> {counted(path.count, "object")},{" "}
            {bytes(path.bytes)}
          </p>
          <Path steps={path.steps} />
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
