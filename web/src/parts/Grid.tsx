import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { clamp, sumOf } from "../data/basics";
import type { Searchable } from "../filter/records";
import { type Pace, useParam } from "./address";
import { actOnKey, useWidth } from "./hooks";
import { useVirtual } from "./virtual";

export interface Column<Row> extends Searchable<Row> {
  /** In pixels. Columns without one share what is left, by their `stretch`. */
  width?: number;
  stretch?: number;
  minWidth?: number;
  show?: (row: Row) => ComponentChildren;
}

interface Order {
  title: string;
  isDescending: boolean;
}

interface Props<Row> {
  label: string;
  /** The address has its order as NAME.sort. The default is the label. */
  name?: string;
  columns: Column<Row>[];
  rows: Row[];
  /** The order that the rows come in. */
  order?: Order;
  chosen: Row | undefined;
  onChoose: (row: Row, pace?: Pace) => void;
  onOpen?: (row: Row) => void;
  onEscape?: () => void;
}

const ROW_HEIGHT = 28;
const HEAD_HEIGHT = 32;
const WHOLE_HEIGHT = 48;
const NARROWEST_COLUMN = 120;
const EDGE_PADDING = 8;
const PAGE = 15;

/** Numbers come before texts. */
function compare(a: number | string, b: number | string) {
  if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
  return a < b ? -1 : a > b ? 1 : 0;
}

function sorted<Row>(rows: Row[], column: Column<Row> | undefined, isDescending?: boolean) {
  if (!column) return rows;
  return rows
    .map((row) => ({ row, key: column.key(row) }))
    .sort((a, b) => (isDescending ? -1 : 1) * compare(a.key, b.key))
    .map(({ row }) => row);
}

function Heading<Row>(props: { column: Column<Row>; order?: Order; onSort: (by: Order) => void }) {
  const { title, isNumber = false } = props.column;
  const order = props.order?.title === title ? props.order : undefined;
  return (
    <div
      role="columnheader"
      class={isNumber ? "number" : ""}
      aria-sort={order && (order.isDescending ? "descending" : "ascending")}
    >
      <button
        title={`Sort by ${title}`}
        onClick={() =>
          props.onSort({ title, isDescending: order ? !order.isDescending : isNumber })
        }
      >
        {title}
      </button>
    </div>
  );
}

/** A column's title, after a minus if the order is descending. */
function useOrder(name: string) {
  const [text, setText] = useParam(`${name}.sort`);
  const order = { title: text.replace(/^-/, ""), isDescending: text.startsWith("-") };
  return [order, (to: Order) => setText((to.isDescending ? "-" : "") + to.title)] as const;
}

/** The whole of each of the chosen row's cells that is too long for its column. */
function findCutTexts(scroller: Element | null) {
  const isCut = (element: Element) => element.scrollWidth > element.clientWidth;
  return [...(scroller?.querySelectorAll("[aria-selected=true] > div") ?? [])]
    .flatMap((cell) => {
      const whole = cell.querySelector<HTMLElement>(".fitted")?.title ?? cell.textContent;
      const parts = [cell, ...cell.querySelectorAll(".fitted, .name > *")];
      return whole.length > cell.textContent.length || parts.some(isCut) ? [whole] : [];
    })
    .join("\n");
}

/** A sortable table of any length, with one chosen row. */
export function Grid<Row>(props: Props<Row>) {
  const { columns, chosen, onChoose, onOpen } = props;
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const [order, setOrder] = useOrder(props.name ?? props.label.toLowerCase());
  const by = columns.find((column) => column.title === order.title);
  const rows = useMemo(
    () => sorted(props.rows, by, order.isDescending),
    [props.rows, by?.title, order.isDescending],
  );
  const virtual = useVirtual(scroller, rows, () => ROW_HEIGHT, HEAD_HEIGHT, WHOLE_HEIGHT);
  const at = useMemo(() => (chosen === undefined ? -1 : rows.indexOf(chosen)), [rows, chosen]);

  const [cutTexts, setCutTexts] = useState("");
  const isLaidOut = useWidth(scroller) > 0;

  // The chosen row stays in sight when the rows change, but a new order is read from its top.
  useLayoutEffect(() => virtual.scrollToOffset(0), [by?.title, order.isDescending]);
  useLayoutEffect(() => {
    if (at >= 0) virtual.scrollToIndex(at);
  }, [props.rows, chosen, isLaidOut]);
  useLayoutEffect(() => {
    if (at < 0) virtual.scrollToOffset(0);
  }, [props.rows]);
  useLayoutEffect(() => setCutTexts(findCutTexts(scroller.current)));

  const move = (index: number) => () => {
    if (rows.length > 0) onChoose(rows[clamp(index, 0, rows.length - 1)], "gradual");
  };
  const keys = {
    ArrowDown: move(at + 1),
    ArrowUp: move(at - 1),
    PageDown: move(at + PAGE),
    PageUp: move(at - PAGE),
    Home: move(0),
    End: move(rows.length),
    Enter: () => {
      if (at >= 0) onOpen?.(rows[at]);
    },
    Escape: props.onEscape,
  };
  const widths = columns.map(
    ({ width, minWidth = NARROWEST_COLUMN }, place) =>
      (width ?? minWidth) + (place === 0 || place === columns.length - 1 ? EDGE_PADDING : 0),
  );
  const tracks = columns.map(({ width, stretch = 1 }, place) =>
    width ? `${widths[place]}px` : `minmax(${widths[place]}px, ${stretch}fr)`,
  );
  const minWidth = sumOf(widths, (width) => width);

  return (
    <div
      ref={scroller}
      class="grid"
      role="grid"
      tabIndex={0}
      aria-label={props.label}
      aria-rowcount={rows.length + 1}
      aria-activedescendant={at >= 0 ? `${id}-${at}` : undefined}
      onKeyDown={(event) => event.target === scroller.current && actOnKey(event, keys)}
    >
      <div
        style={{
          "--columns": tracks.join(" "),
          height: `${Math.max(virtual.getTotalSize(), HEAD_HEIGHT)}px`,
          minWidth: `${minWidth}px`,
        }}
      >
        <div class="head" role="row">
          {columns.map((column, index) => (
            <Heading
              key={index}
              column={column}
              order={by ? order : props.order}
              onSort={setOrder}
            />
          ))}
        </div>
        {virtual.getVirtualItems().map(({ index, start }) => (
          <div
            key={index}
            id={`${id}-${index}`}
            class="row"
            role="row"
            aria-rowindex={index + 2}
            aria-selected={index === at}
            style={{ top: `${start}px` }}
            onClick={() => (onOpen ?? onChoose)(rows[index])}
          >
            {columns.map(({ isNumber, key, text = key, show = text }, place) => (
              <div key={place} role="gridcell" class={isNumber ? "number" : ""}>
                {show(rows[index])}
              </div>
            ))}
          </div>
        ))}
      </div>
      {cutTexts && <p class="whole">{cutTexts}</p>}
      {rows.length === 0 && <p class="empty">Nothing matches.</p>}
    </div>
  );
}
