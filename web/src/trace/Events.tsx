import { useEffect, useMemo, useState } from "preact/hooks";
import { append, sumOf } from "../data/basics";
import { count, counted, visible } from "../data/format";
import { loadEventTables } from "../data/tables";
import { Chip, Choice, Search } from "../parts/controls";
import { EventGroups } from "./EventGroups";
import {
  commonProperties,
  type EventList,
  type EventRow,
  fieldProperties,
  type Property,
  readEvents,
  rowsIn,
  countsIn,
  type EventCount,
} from "./eventRows";
import { EventTable } from "./EventTable";
import { parseQuery } from "./query";
import type { Kind, Scope, Trace } from "./trace";

interface Props {
  trace: Trace;
  scope: Scope;
}

/** What opening a group leaves. */
interface Condition {
  property: Property;
  value: string;
}

function KindOptions({ kinds }: { kinds: Kind[] }) {
  const providers = new Map<string, Kind[]>();
  for (const kind of [...kinds].sort((a, b) => a.event.localeCompare(b.event)))
    append(providers, kind.provider, kind);
  return (
    <>
      <option value="">All events</option>
      {[...providers.keys()].sort().map((provider) => (
        <optgroup key={provider} label={visible(provider)}>
          {providers.get(provider)?.map((kind) => (
            <option key={kind.event} value={kinds.indexOf(kind)}>
              {`${visible(kind.event)} (${count(kind.count)})`}
            </option>
          ))}
        </optgroup>
      ))}
    </>
  );
}

function describeCount(rows: EventRow[], counts?: EventCount[]) {
  const total = sumOf(counts ?? rows, (each) => each.weight);
  if (Math.round(total) === rows.length) return counted(rows.length, "event");
  return `${count(rows.length)} listed of ${counts ? "" : "≈ "}${counted(total, "event")}`;
}

function Browser({ trace, scope, list }: Props & { list: EventList }) {
  const [query, setQuery] = useState("");
  const [kindIndex, setKindIndex] = useState("");
  const [conditions, setConditions] = useState<Condition[]>([]);
  const [by, setBy] = useState<Property>();
  const kind = kindIndex ? trace.kinds[Number(kindIndex)] : undefined;

  const common = useMemo(() => commonProperties(list.stacks), [list]);
  const properties = useMemo(() => {
    const fields = fieldProperties(list.rows.filter((row) => !kind || row.kind === kind));
    return [...common, ...fields.sort((a, b) => a.name.localeCompare(b.name))];
  }, [list, kind]);

  const rows = useMemo(() => {
    const passes = parseQuery(query, properties);
    return rowsIn(trace, list, scope)
      .filter((row) => !kind || row.kind === kind)
      .filter((row) => conditions.every(({ property, value }) => property.of(row) === value))
      .filter(passes);
  }, [scope, kind, conditions, query]);
  const counts = useMemo(() => {
    if (query.trim() || conditions.some(({ property }) => !property.ofCount)) return undefined;
    return countsIn(trace, scope)
      .filter((each) => !kind || each.kind === kind)
      .filter((each) => conditions.every((it) => it.property.ofCount?.(each) === it.value));
  }, [scope, kind, conditions, query]);

  const chooseKind = (index: string) => {
    setKindIndex(index);
    if (by && !common.includes(by)) setBy(undefined);
  };
  const open = (property: Property, value: string) => {
    setConditions([...conditions.filter((it) => it.property !== property), { property, value }]);
    setBy(undefined);
  };
  const isPartial = !counts && (kind ? [kind] : trace.kinds).some((it) => it.kept < it.count);

  return (
    <div class="pane">
      <div class="toolbar">
        <Search
          label="Filter events"
          hint="Filter: word -word Field=value Size>1MB"
          value={query}
          onChange={setQuery}
        />
        <Choice label="Kind of event" value={kindIndex} onChange={chooseKind}>
          <KindOptions kinds={trace.kinds} />
        </Choice>
        <Choice
          label="Group by"
          value={String(by ? properties.indexOf(by) : -1)}
          onChange={(index) => setBy(properties[Number(index)])}
        >
          <option value="-1">Not grouped</option>
          {properties.map(({ name }, index) => (
            <option key={index} value={index}>{`By ${visible(name)}`}</option>
          ))}
        </Choice>
        {conditions.map((condition, index) => (
          <Chip
            key={index}
            text={`${visible(condition.property.name)} = ${condition.value}`}
            onRemove={() => setConditions(conditions.filter((other) => other !== condition))}
          />
        ))}
        <p role="status" class="total">
          <b>{describeCount(rows, counts)}</b>
          {isPartial && " · only the listed events were searched"}
        </p>
      </div>
      {by ? (
        <EventGroups by={by} rows={rows} counts={counts} onOpen={(value) => open(by, value)} />
      ) : (
        <EventTable rows={rows} stacks={list.stacks} hasProcesses={trace.processes.length > 1} />
      )}
    </div>
  );
}

export function Events(props: Props) {
  const [list, setList] = useState<EventList>();
  const [message, setMessage] = useState("Unpacking the events…");
  useEffect(() => {
    loadEventTables().then(
      () => setList(readEvents(props.trace)),
      (error: unknown) => setMessage(`The events cannot be shown. ${String(error)}`),
    );
  }, [props.trace]);
  return list ? <Browser {...props} list={list} /> : <p class="empty">{message}</p>;
}
