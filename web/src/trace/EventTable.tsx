import { useMemo } from "preact/hooks";
import { count, plain, time, visible } from "../data/format";
import { stackOf, type Tree } from "../data/tree";
import { Stack } from "../parts/chains";
import { widthFor } from "../parts/columns";
import { type Column, Grid } from "../parts/Grid";
import { Icon } from "../parts/Icon";
import { useChoice } from "../parts/listing";
import { Note } from "../parts/Notes";
import { type EventRow, fieldNamesOf, fieldOf } from "./eventRows";

const MAX_FIELD_COLUMNS = 24;

function Fields({ row }: { row: EventRow }) {
  return (
    <span>
      {Object.entries(row.fields).map(([name, value]) => (
        <>
          <i>{visible(name)}=</i>
          {plain(value)}{" "}
        </>
      ))}
    </span>
  );
}

/** Judged by some rows from all over the table. */
function widthOf(title: string, rows: EventRow[], show: (row: EventRow) => string, most: number) {
  const step = Math.ceil(rows.length / 200);
  return Math.min(widthFor(title, rows.filter((_, index) => index % step === 0).map(show)), most);
}

/** Events of one kind get a column for each field. */
function fieldColumns(rows: EventRow[]): Column<EventRow>[] {
  const isOneKind = rows.every((row) => row.kind === rows[0].kind);
  const names = isOneKind ? fieldNamesOf(rows) : [];
  if (names.length === 0 || names.length > MAX_FIELD_COLUMNS) {
    const show = (row: EventRow) => <Fields row={row} />;
    return [{ title: "Fields", key: (row) => plain(row.fields), show }];
  }
  return names.map((name) => {
    const show = (row: EventRow) => fieldOf(row, name) ?? "";
    const isNumber = typeof rows[0].fields[name] === "number";
    const key = (row: EventRow) => (isNumber ? Number(show(row)) || 0 : show(row));
    return { title: visible(name), width: widthOf(name, rows, show, 420), isNumber, key, show };
  });
}

function columnsFor(rows: EventRow[], hasProcesses: boolean): Column<EventRow>[] {
  const event = (row: EventRow) => visible(row.kind.event);
  const process = {
    title: "Process",
    width: 170,
    key: (row: EventRow) => row.thread.process.title,
  };
  return [
    {
      title: "Time (ms)",
      width: 112,
      isNumber: true,
      key: (r) => r.time,
      show: (r) => time(r.time),
    },
    ...(hasProcesses ? [process] : []),
    { title: "Thread", width: 84, isNumber: true, key: (row) => row.tid },
    { title: "Event", width: widthOf("Event", rows, event, 240), key: event },
    ...fieldColumns(rows),
  ];
}

function Details({ row, stacks, onClose }: { row: EventRow; stacks: Tree; onClose: () => void }) {
  return (
    <aside class="details event" aria-label="Chosen event">
      <button class="icon close" title="Close" onClick={onClose}>
        <Icon name="remove" />
      </button>
      <section tabIndex={0}>
        <h2>{visible(row.kind.event)}</h2>
        <p class="quiet">
          {visible(row.kind.provider)} · {time(row.time)} ms · {row.thread.process.title}, thread{" "}
          {row.tid}
        </p>
        {row.kind.kept < row.kind.count && (
          <Note
            text={`The page lists ${count(row.kind.kept)} of ${count(row.kind.count)} of these.`}
          />
        )}
        <dl>
          {Object.entries(row.fields).map(([name, value]) => (
            <>
              <dt>{visible(name)}</dt>
              <dd>{plain(value)}</dd>
            </>
          ))}
        </dl>
      </section>
      <section tabIndex={0}>
        <h3>Stack</h3>
        <Stack frames={stackOf(stacks, row.stack)} />
      </section>
    </aside>
  );
}

export function EventTable(props: { rows: EventRow[]; stacks: Tree; hasProcesses: boolean }) {
  const { rows, stacks, hasProcesses } = props;
  const { chosen, onChoose } = useChoice("event", rows, (row) => String(row.number));
  const columns = useMemo(() => columnsFor(rows, hasProcesses), [rows, hasProcesses]);
  return (
    <div class="split">
      <Grid
        label="Events"
        name="event"
        columns={columns}
        rows={rows}
        order={{ title: "Time (ms)", isDescending: false }}
        chosen={chosen}
        onChoose={onChoose}
        onEscape={() => onChoose(undefined)}
      />
      {chosen && <Details row={chosen} stacks={stacks} onClose={() => onChoose(undefined)} />}
    </div>
  );
}
