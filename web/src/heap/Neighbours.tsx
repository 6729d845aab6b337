import { count, visible } from "../data/format";
import { useFlag } from "../parts/address";
import { Check, Meter } from "../parts/controls";
import type { Heap, Neighbour } from "./heap";
import { StepLink } from "./links";

const USUAL_ROWS = 100;

/** The types at the other end of a type's references, those with the most first. */
export function Neighbours({ heap, all, none }: { heap: Heap; all: Neighbour[]; none: string }) {
  const [isWhole, setWhole] = useFlag("type.all");

  if (all.length === 0) return <p class="lead quiet">{none}</p>;
  return (
    <>
      <div class="lead">
        <p class="quiet">Every reference counts, whether or not it is on a shortest path.</p>
        {all.length > USUAL_ROWS && (
          <Check label={`All ${count(all.length)}`} value={isWhole} onChange={setWhole} />
        )}
      </div>
      <ul class="neighbours">
        {(isWhole ? all : all.slice(0, USUAL_ROWS)).map((neighbour, index) => (
          <li key={index}>
            <span class="number">
              {count(neighbour.count)}
              <Meter part={neighbour.count} whole={all[0].count} />
            </span>
            <p>
              <StepLink heap={heap} step={neighbour.step} />
              {neighbour.fields && <small>in {visible(neighbour.fields)}</small>}
            </p>
          </li>
        ))}
      </ul>
    </>
  );
}
