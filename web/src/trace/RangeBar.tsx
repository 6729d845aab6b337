import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { duration } from "../data/format";
import { Chip, Problem } from "../parts/controls";
import { Icon } from "../parts/Icon";
import { type Axis, between, length } from "./range";
import { parseEdge, secondsOf } from "./scope";
import { chooseOwner, type Controls } from "./viewport";

interface BoundProps {
  label: string;
  axis: Axis;
  slice: number;
  /** What an empty field means. */
  usual: number;
  onChange: (slice: number) => void;
}

function Bound({ label, axis, slice, usual, onChange }: BoundProps) {
  const [typed, setTyped] = useState<string>();
  const [problem, setProblem] = useState<string>();
  const accept = () => {
    setTyped(undefined);
    setProblem(undefined);
  };
  const finish = (text: string) => {
    const edge = text ? parseEdge(axis, text.replace(",", ".").replace(/^\./, "0.")) : usual;
    if (edge === undefined) {
      setProblem(`'${text}' is not a time. Write it like 1.5, 500ms, 2m or 00:01:30.`);
    } else if (edge > axis.slices && usual === 0) {
      setProblem(`The trace ends at ${secondsOf(axis, axis.slices)} s.`);
    } else {
      accept();
      onChange(edge);
    }
  };

  useLayoutEffect(accept, [slice]);
  return (
    <label class="bound">
      {label}
      <input
        aria-invalid={problem !== undefined}
        value={typed ?? secondsOf(axis, slice)}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onChange={(event) => finish(event.currentTarget.value.trim())}
      />
      {problem && <Problem text={problem} />}
    </label>
  );
}

/** The selection in numbers, and the timeline's buttons. */
export function RangeBar(props: Controls & { children: ComponentChildren }) {
  const { trace, viewport, owner } = props;
  const { axis, whole } = trace;
  const { selection, select } = viewport;
  const { start, end } = selection ?? whole;

  return (
    <div class="toolbar">
      <Bound
        label="From"
        axis={axis}
        slice={start}
        usual={whole.start}
        onChange={(edge) => select(between(axis, edge, edge < end ? end : whole.end))}
      />
      <Bound
        label="to"
        axis={axis}
        slice={end}
        usual={whole.end}
        onChange={(edge) => select(between(axis, edge > start ? start : whole.start, edge))}
      />
      <span class="quiet">s</span>
      {selection && (
        <Chip
          text={`${duration(length(selection) * axis.width)} selected`}
          onRemove={() => select(undefined)}
        />
      )}
      {owner && <Chip text={owner.title} onRemove={() => chooseOwner(undefined)} />}
      <p>
        {!selection &&
          !owner &&
          "Drag across the lanes, or pick a thread, to narrow what is below. "}
        Time goes in steps of {duration(axis.width)}.
      </p>
      {selection && <button onClick={viewport.zoomToSelection}>Zoom to selection</button>}
      {viewport.isZoomed && <button onClick={viewport.reset}>Reset zoom</button>}
      {props.children}
      <button class="icon" title="Zoom the timeline out" onClick={() => viewport.zoom(2)}>
        <Icon name="minus" />
      </button>
      <button class="icon" title="Zoom the timeline in" onClick={() => viewport.zoom(0.5)}>
        <Icon name="plus" />
      </button>
    </div>
  );
}
