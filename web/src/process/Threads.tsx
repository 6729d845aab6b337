import { type ComponentChildren, Fragment } from "preact";
import { useMemo } from "preact/hooks";
import { sumOf } from "../data/basics";
import { count, counted, duration, visible } from "../data/format";
import { table } from "../data/tables";
import { type Frame, readFrame } from "../data/tree";
import { useParam } from "../parts/address";
import { Stack, TypeName } from "../parts/chains";
import { Search } from "../parts/controls";
import { type Column, Grid } from "../parts/Grid";
import { Link } from "../parts/Link";
import { useListing } from "../parts/listing";
import { Note } from "../parts/Notes";
import { numberColumn } from "../parts/numberColumn";
import { Place } from "../parts/Place";
import { Panels, Tabs } from "../parts/Tabs";
import { remarksOf } from "./process";
import {
  type Chain,
  type Group,
  idOf,
  type OpenRequest,
  readStacks,
  type Stacks,
  toGroup,
} from "./stacks";

/** A search also finds a row by any frame of its stack. */
const placeColumn: Column<{ place: string | null; stack?: Frame[] }> = {
  title: "Place",
  key: (row) => row.place ?? "",
  text: (row) => row.stack?.map(({ name }) => name).join("\n") ?? "",
  show: (row) => <Place text={row.place ?? ""} />,
  stretch: 2,
};

const waitColumn: Column<{ waits_for: string | null }> = {
  title: "Waits for",
  key: (row) => row.waits_for ?? "",
  show: (row) => <TypeName name={row.waits_for ?? ""} />,
  stretch: 2,
};

interface ListProps<Row> {
  label: string;
  name: string;
  source: string;
  all: Row[];
  columns: Column<Row>[];
  idOf?: (row: Row) => string;
  status: string;
  details: (row: Row) => ComponentChildren;
}

function List<Row>(props: ListProps<Row>) {
  const { label, all } = props;
  const { chosen, search, grid } = useListing(props.name, all, props.columns, props.idOf);
  const { total, noun } = table(props.source);

  return (
    <div class="pane threads">
      <div class="toolbar">
        <Search label={`Search ${label.toLowerCase()}`} {...search} />
        <p role="status">{props.status}</p>
      </div>
      {total > all.length && (
        <Note text={`The page has the first ${count(all.length)} of ${count(total)} ${noun}.`} />
      )}
      <Grid label={label} {...grid} />
      {chosen && <div class="pair">{props.details(chosen)}</div>}
    </div>
  );
}

function Panel({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section class="details" aria-label={title} tabIndex={0}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

const GroupLink = ({ group }: { group: Group }) => (
  <p>
    <Link to={toGroup(group)}>{visible(group.threads)}</Link> in {visible(group.place ?? "")}
  </p>
);

function GroupDetails({ stacks, group }: { stacks: Stacks; group: Group }) {
  const holder = stacks.groupOf(group.waits_for_tid);
  const waiters = stacks.groups.filter((other) => stacks.groupOf(other.waits_for_tid) === group);
  return (
    <>
      <Panel title="Stack">
        <Stack frames={group.stack.map(readFrame)} />
      </Panel>
      <Panel title={counted(group.count, "thread")}>
        <p class="members">{visible(group.members.join(", "))}</p>
        {group.waits_for && <h3>Waits for</h3>}
        {group.waits_for && <p>{visible(group.waits_for)}</p>}
        {holder && <GroupLink group={holder} />}
        {waiters.length > 0 && <h3>Holds up</h3>}
        {waiters.map((waiter) => (
          <GroupLink key={idOf(waiter)} group={waiter} />
        ))}
      </Panel>
    </>
  );
}

function Groups({ stacks }: { stacks: Stacks }) {
  const columns: Column<Group>[] = [
    numberColumn("Count", (group) => group.count, count),
    {
      title: "State",
      key: (group) => group.state,
      show: ({ state }) => <span class={`state ${state}`}>{state}</span>,
      width: 110,
    },
    {
      title: "Threads",
      key: (group) => group.members.join(", "),
      show: (group) => visible(group.threads),
    },
    placeColumn,
    waitColumn,
  ];
  return (
    <List
      label="Threads"
      name="threads"
      source="threads_stacks"
      all={stacks.groups}
      {...{ columns, idOf }}
      status={remarksOf("threads").join(" ")}
      details={(group) => <GroupDetails stacks={stacks} group={group} />}
    />
  );
}

function Chains({ stacks }: { stacks: Stacks }) {
  const columns: Column<Chain>[] = [
    numberColumn("Count", (chain) => chain.count, count),
    placeColumn,
    waitColumn,
  ];
  return (
    <List
      label="Async methods"
      name="chain"
      source="threads_awaits"
      all={stacks.chains}
      columns={columns}
      status="A method that awaits has no thread. Calls that wait in the same way are one row."
      details={(chain) => (
        <Panel title="Each is awaited by the next">
          <Stack frames={chain.stack.map(readFrame)} />
        </Panel>
      )}
    />
  );
}

/** Requests of several endpoints may wait in one place, and their rows do not tell them apart. */
function RequestDetails({ stacks, request }: { stacks: Stacks; request: OpenRequest }) {
  const group = stacks.groupOf(request.tid);
  const chains = group
    ? []
    : stacks.chains.filter(
        ({ place, waits_for }) => place === request.place && waits_for === request.waits_for,
      );
  return (
    <>
      {(group || chains.length > 0) && (
        <Panel title={chains.length > 1 ? "Its stack is one of these" : "Stack"}>
          {group && (
            <>
              <GroupLink group={group} />
              <Stack frames={group.stack.map(readFrame)} />
            </>
          )}
          {chains.map((chain, index) => (
            <Fragment key={index}>
              <p>
                <Link to={stacks.toChain(chain)}>The async methods</Link> of{" "}
                {counted(chain.count, "call")}
              </p>
              <Stack frames={chain.stack.map(readFrame)} />
            </Fragment>
          ))}
        </Panel>
      )}
      <Panel title="Request">
        <p>{visible(request.path ?? request.endpoint)}</p>
      </Panel>
    </>
  );
}

function OpenRequests({ stacks }: { stacks: Stacks }) {
  const columns: Column<OpenRequest>[] = [
    { ...numberColumn<OpenRequest>("Age", (request) => request.age_ms, duration), isTime: true },
    { title: "Endpoint", key: (request) => visible(request.endpoint), stretch: 2 },
    placeColumn,
    waitColumn,
  ];
  return (
    <List
      label="Requests in flight"
      name="inflight"
      source="threads_requests"
      all={stacks.requests}
      columns={columns}
      status="The oldest first."
      details={(request) => <RequestDetails stacks={stacks} request={request} />}
    />
  );
}

/** What `clrlens stacks` shows, with and without --async. */
export function Threads() {
  const stacks = useMemo(readStacks, []);
  const [wanted, show] = useParam("threads.show");
  const sum = (rows: { count: number }[]) => sumOf(rows, (row) => row.count);
  const tabs = [
    { id: "threads", title: "Threads", size: sum(stacks.groups), Content: Groups },
    { id: "async", title: "Async methods", size: sum(stacks.chains), Content: Chains },
    {
      id: "requests",
      title: "Requests in flight",
      size: stacks.requests.length,
      Content: OpenRequests,
    },
  ]
    .filter(({ id, size }) => size > 0 || id === "threads")
    .map(({ id, title, size, Content }) => ({
      id,
      title: `${title} (${count(size)})`,
      content: <Content stacks={stacks} />,
    }));
  const current = (tabs.find((tab) => tab.id === wanted) ?? tabs[0]).id;

  return (
    <div class="pane parted">
      <Tabs label="What waits" tabs={tabs} current={current} onChange={show} />
      <Panels tabs={tabs} current={current} />
    </div>
  );
}
