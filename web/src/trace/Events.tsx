import { useEffect, useMemo, useState } from "preact/hooks";
import { append, sumOf } from "../data/basics";
import { count, counted, visible } from "../data/format";
import { loadEventTables } from "../data/tables";
import { go, param, useAddress, useParam } from "../parts/address";
import { Chip, Choice, Search } from "../parts/controls";
import { useFilter } from "../parts/listing";
import { EMPTY, EventGroups } from "./EventGroups";
import {
  type EventList,
  type EventRow,
  fieldNamesOf,
  propertiesOf,
  type Property,
  readEvents,
  rowsIn,
  countsIn,
  type EventCount,
} from "./eventRows";
import { eventSubject } from "./eventSubject";
import { EventTable } from "./EventTable";
import type { Kind, Scope, Trace } from "./trace";

interface Props {
  trace: Trace;
  scope: Scope;
}

const idOf = (kind: Kind) => `${kind.provider}/${kind.event}`;

/** Opening a group leaves only its events. The address has that as only.PROPERTY=VALUE. */
const paramOf = (property: Property) => `only.${property.name}`;

function useConditions(properties: Property[]) {
  const key = useAddress(() => JSON.stringify(properties.map((each) => param(paramOf(each)))));
  return useMemo(
    () =>
      properties.flatMap((property) => {
        const text = param(paramOf(property));
        return text ? [{ property, value: text === EMPTY ? "" : text }] : [];
      }),
    [key],
  );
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
            <option key={kind.event} value={idOf(kind)}>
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
  const subject = useMemo(() => eventSubject(trace, list), [list]);
  const { passes, search } = useFilter("event", subject);
  const conditions = useConditions(useMemo(() => propertiesOf(list, list.fieldNames), [list]));
  const [kindId, setKindId] = useParam("event.kind");
  const kind = trace.kinds.find((each) => idOf(each) === kindId);
  const properties = useMemo(() => {
    const names = kind
      ? fieldNamesOf(list.rows.filter((row) => row.kind === kind))
      : list.fieldNames;
    return propertiesOf(list, names);
  }, [list, kind]);
  const [byName, setByName] = useParam("event.by");
  const by = properties.find(({ name }) => name === byName);

  const rows = useMemo(
    () =>
      rowsIn(trace, list, scope)
        .filter((row) => !kind || row.kind === kind)
        .filter((row) => conditions.every(({ property, value }) => property.of(row) === value))
        .filter((row) => !passes || passes(row)),
    [scope, kind, conditions, passes],
  );
  const counts = useMemo(() => {
    if (passes || conditions.some(({ property }) => !property.ofCount)) return undefined;
    return countsIn(trace, scope)
      .filter((each) => !kind || each.kind === kind)
      .filter((each) => conditions.every((it) => it.property.ofCount?.(each) === it.value));
  }, [scope, kind, conditions, passes]);

  const open = (property: Property, value: string) =>
    go({ [paramOf(property)]: value, "event.by": undefined, group: undefined });
  const isPartial = !counts && (kind ? [kind] : trace.kinds).some((it) => it.kept < it.count);

  return (
    <div class="pane">
      <div class="toolbar">
        <Search label="Filter events" hint="word -word Event=GC* ObjectSize>1MB" {...search} />
        <Choice label="Kind of event" value={kind ? kindId : ""} onChange={setKindId}>
          <KindOptions kinds={trace.kinds} />
        </Choice>
        <Choice label="Group by" value={by?.name ?? ""} onChange={setByName}>
          <option value="">Not grouped</option>
          {properties.map(({ name }) => (
            <option key={name} value={name}>{`By ${visible(name)}`}</option>
          ))}
        </Choice>
        {conditions.map((condition, index) => (
          <Chip
            key={index}
            text={`${visible(condition.property.name)} = ${visible(condition.value)}`}
            onRemove={() => go({ [paramOf(condition.property)]: undefined })}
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
