import { useMemo } from "preact/hooks";
import { sumOf } from "../data/basics";
import { count, share } from "../data/format";
import { Meter } from "../parts/controls";
import { type Column, Grid } from "../parts/Grid";
import { useChoice } from "../parts/listing";
import type { EventCount, EventRow, Property } from "./eventRows";

/** The address cannot hold an empty value. */
export const EMPTY = "(empty)";

interface Group {
  value: string;
  events: number;
  listed: number;
  isEstimate: boolean;
}

interface Props {
  by: Property;
  rows: EventRow[];
  /** The same events, all counted, if the filters allow that. */
  counts?: EventCount[];
  onOpen: (value: string) => void;
}

/** An event without the property is in no group. */
function group({ by: { of, ofCount }, rows, counts }: Props) {
  const groups = new Map<string, Group>();
  const find = (value: string) => {
    const found = groups.get(value) ?? { value, events: 0, listed: 0, isEstimate: false };
    groups.set(value, found);
    return found;
  };

  if (counts && ofCount) for (const each of counts) find(ofCount(each)).events += each.weight;
  for (const row of rows) {
    const value = of(row);
    if (value === undefined) continue;
    const found = find(value);
    found.listed++;
    if (counts && ofCount) continue;
    found.events += row.weight;
    found.isEstimate ||= row.kind.kept < row.kind.count;
  }
  return [...groups.values()].sort((a, b) => b.events - a.events);
}

export function EventGroups(props: Props) {
  const groups = useMemo(() => group(props), [props.by, props.rows, props.counts]);
  const { chosen, onChoose } = useChoice("group", groups, (each) => each.value || EMPTY);
  const whole = sumOf(groups, (each) => each.events);
  const number = { isNumber: true, width: 110 };
  const columns: Column<Group>[] = [
    {
      title: "Share",
      isNumber: true,
      width: 170,
      key: (each) => each.events,
      show: ({ events }) => (
        <>
          <Meter part={events} whole={whole} />
          <span>{share(events, whole)}</span>
        </>
      ),
    },
    {
      title: "Count",
      ...number,
      key: (each) => each.events,
      show: (each) => (each.isEstimate ? "≈ " : "") + count(each.events),
    },
    { title: "Listed", ...number, key: (each) => each.listed, show: (each) => count(each.listed) },
    {
      title: props.by.name,
      key: ({ value }) => (value === "" || isNaN(Number(value)) ? value : Number(value)),
      show: ({ value }) => value || <i>{EMPTY}</i>,
    },
  ];
  return (
    <Grid
      label="Groups"
      name="group"
      columns={columns}
      rows={groups}
      order={{ title: "Count", isDescending: true }}
      chosen={chosen}
      onChoose={onChoose}
      onOpen={(each) => props.onOpen(each.value || EMPTY)}
    />
  );
}
