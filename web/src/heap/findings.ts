import { rowsOf } from "../data/tables";
import type { Finding } from "../findings/finding";
import type { Heap } from "./heap";
import { toType } from "./links";
import { readSuspects } from "./suspect";

/** Each finding of a leak has the sentences of its suspect among its own. */
export function heapFindings(heap: Heap): Finding[] {
  const suspects = readSuspects();
  const taken = new Set<number>();

  return rowsOf<Finding>("heap_findings").map((finding) => {
    const index = suspects.findIndex(
      ({ summary }, at) => !taken.has(at) && finding.summary.includes(summary),
    );
    const held = heap.typeNamed(suspects[index]?.held_type ?? suspects[index]?.type);
    const suspect = index < 0 ? undefined : String(index + 1);
    taken.add(index);
    return {
      ...finding,
      links: [
        { text: "Suspects", to: { screen: "suspects", suspect } },
        ...(held ? [{ text: "Paths and referrers", to: toType(held.type) }] : []),
        ...(heap.dumps.length > 1 ? [{ text: "Growth", to: { screen: "growth" } }] : []),
      ],
    };
  });
}
