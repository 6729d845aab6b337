import { duration } from "../data/format";
import { Chip } from "../parts/controls";
import { Icon } from "../parts/Icon";
import { between, length, sliceOf, timeOf } from "./range";
import type { Controls } from "./viewport";

/** The selection in numbers, and the timeline's buttons. */
export function RangeBar({ trace: { axis, recorded }, viewport, owner, onOwner }: Controls) {
  const { selection, select } = viewport;
  const range = selection ?? recorded;

  const bound = (label: string, slice: number, other: number) => (
    <label class="bound">
      {label}
      <input
        inputMode="decimal"
        value={Number((timeOf(axis, slice) / 1000).toFixed(6))}
        onChange={({ currentTarget }) => {
          const time = 1000 * parseFloat(currentTarget.value.replace(",", "."));
          select(between(axis, isNaN(time) ? slice : Math.round(sliceOf(axis, time)), other));
        }}
      />
    </label>
  );

  return (
    <div class="toolbar">
      {bound("From", range.start, range.end)}
      {bound("to", range.end, range.start)}
      <span class="quiet">s</span>
      {selection && (
        <Chip
          text={`${duration(length(selection) * axis.width)} selected`}
          onRemove={() => select(undefined)}
        />
      )}
      {owner && <Chip text={owner.title} onRemove={() => onOwner(undefined)} />}
      <p>
        {!selection &&
          !owner &&
          "Drag across the lanes, or pick a thread, to narrow what is below. "}
        Time goes in steps of {duration(axis.width)}.
      </p>
      {selection && <button onClick={viewport.zoomToSelection}>Zoom to selection</button>}
      {viewport.isZoomed && <button onClick={viewport.reset}>Reset zoom</button>}
      <button class="icon" title="Zoom the timeline out" onClick={() => viewport.zoom(2)}>
        <Icon name="minus" />
      </button>
      <button class="icon" title="Zoom the timeline in" onClick={() => viewport.zoom(0.5)}>
        <Icon name="plus" />
      </button>
    </div>
  );
}
