/** The tables that clrlens appends to the page: see src/output/html/page.c. */

export type Value = null | boolean | number | string | Value[] | { [name: string]: Value };

export type ColumnKind =
  | "text"
  | "id"
  | "count"
  | "bytes"
  | "countDelta"
  | "bytesDelta"
  | "duration"
  | "time"
  | "percent"
  | "path"
  | "stack";

export interface Table {
  noun: string;
  /** How many rows there were, which may be more than the page has. */
  total: number;
  columns: { name: string; kind: ColumnKind; hidden: boolean; cells: Value[] }[];
}

const tables = new Map<string, Table>();

/** These are most of the page, and only one view needs them. */
const isBulky = (name: string) => /^events$|^event_stacks|^enumerations$/.test(name);

async function inflate(base64: string): Promise<Table> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Response(bytes).body?.pipeThrough(new DecompressionStream("deflate"));
  return (await new Response(stream).json()) as Table;
}

async function load(isWanted: (name: string) => boolean) {
  const elements = [...document.querySelectorAll<HTMLElement>("script[data-table]")];
  await Promise.all(
    elements.map(async ({ dataset: { table: name = "" }, textContent }) => {
      if (isWanted(name)) tables.set(name, await inflate(textContent));
    }),
  );
}

export async function loadTables() {
  if (!document.getElementById("end")) throw new Error("The end of the file is missing.");
  await load((name) => !isBulky(name));
}

export const loadEventTables = () => load(isBulky);

export const hasTable = (name: string) => tables.has(name);

export function table(name: string): Table {
  const found = tables.get(name);
  if (!found) throw new Error(`The page has no table '${name}'.`);
  return found;
}

/** A large table, as an array for each column. */
export function columnsOf<Row>(name: string) {
  const entries = table(name).columns.map((column) => [column.name, column.cells]);
  return Object.fromEntries(entries) as { [Name in keyof Row]: Row[Name][] };
}

export function rowsOf<Row>(name: string): Row[] {
  const { columns } = table(name);
  return columns[0].cells.map((_, index) => {
    const row: Record<string, Value> = {};
    for (const column of columns) row[column.name] = column.cells[index];
    return row as Row;
  });
}
