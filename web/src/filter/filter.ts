/** The one filter of every search box. See docs/viewer.md. */
import { plain } from "../data/format";
import { comparer, type Field, isSet, someItem } from "./compare";
import { glob, hasWildcard } from "./glob";
import { type Comparison, Mistake, parse, quoted, type Term } from "./syntax";

/** The kind of thing that is filtered. */
export interface Subject<Row> {
  /** All that there are. A mistake is what makes sense for none of them. */
  rows: Row[];
  field: (name: string) => Field<Row> | undefined;
  /** The names to suggest in place of an unknown one. */
  names: string[];
  /** Words that ask whether the field of that name is set, as in --where. */
  flags?: Set<string>;
  /** What words are looked for in: a line for each cell, in lower case. */
  textOf: (row: Row) => string;
}

export interface Filter<Row> {
  passes: (row: Row) => boolean;
  /** Why nothing passes, if the filter is to blame. */
  problem?: string;
}

const MAX_LISTED = 12;

/** How many letters must be added, dropped or changed. */
function distance(a: string, b: string) {
  let above = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++)
      row.push(Math.min(above[j + 1] + 1, row[j] + 1, above[j] + Number(a[i] !== b[j])));
    above = row;
  }
  return above[b.length];
}

function suggest(typed: string, names: string[]) {
  const wanted = typed.toLowerCase();
  const near = names
    .map((name) => ({ name, edits: distance(wanted, name.toLowerCase()) }))
    .filter(
      ({ name, edits }) => edits <= 1 + typed.length / 4 || name.toLowerCase().includes(wanted),
    )
    .sort((a, b) => a.edits - b.edits)
    .map(({ name }) => name);
  if (near.length > 0) return `Did you mean ${near.slice(0, 3).join(" or ")}?`;
  return `You can use ${names.slice(0, MAX_LISTED).join(", ")}${names.length > MAX_LISTED ? ", …" : "."}`;
}

function senseless<Row>({ name, value }: Comparison, field: Field<Row>, rows: Row[]) {
  const enumerations = new Set(rows.map((row) => field.enumerationOf?.(row)));
  const values = new Set([...enumerations].flatMap((each) => each?.names ?? []));
  if (values.size > 0)
    return `'${value.text}' is not a value of ${name.text}. ${suggest(value.text, [...values])}`;
  if (someItem(field.of(rows[0]) ?? null, (item) => typeof item === "object"))
    return `Compare a member of ${name.text}, as in ${name.text}.MEMBER.`;
  const examples = field.unit ? "42, 500ms or 2s" : "42, 0x2a or 1.5MB";
  return `${name.text} is a number, and '${value.text}' is not. Write it like ${examples}.`;
}

function compileComparison<Row>(term: Comparison, subject: Subject<Row>) {
  const { text, offset } = term.name;
  const field = subject.field(text);
  if (!field) {
    const advice = `${suggest(text, subject.names)} To look for this as text, put it in quotes.`;
    throw new Mistake(`No field is called '${text}'. ${advice}`, offset);
  }
  const { holds, isSensible } = comparer(term, field);
  if (!subject.rows.some(isSensible)) {
    const owners = subject.rows.filter((row) => someItem(field.of(row) ?? [], () => true));
    if (owners.length > 0) throw new Mistake(senseless(term, field, owners), term.value.offset);
  }
  return holds;
}

function compileWord<Row>(word: string, subject: Subject<Row>) {
  const field = subject.flags?.has(word) ? subject.field(word) : undefined;
  const [lower, fits] = [word.toLowerCase(), hasWildcard(word) ? glob(word) : undefined];
  if (field) return (row: Row) => isSet(field, row);
  return (row: Row) => {
    const text = subject.textOf(row);
    return text.includes(lower) || (fits !== undefined && text.split("\n").some(fits));
  };
}

function compile<Row>(term: Term, subject: Subject<Row>): (row: Row) => boolean {
  if (term.kind === "comparison") return compileComparison(term, subject);
  if (term.kind === "word") return compileWord(term.word.text, subject);
  if (term.kind === "not") {
    const test = compile(term.operand, subject);
    return (row) => !test(row);
  }
  const tests = term.operands.map((operand) => compile(operand, subject));
  if (tests.length === 1) return tests[0];
  if (term.kind === "all") return (row) => tests.every((test) => test(row));
  return (row) => tests.some((test) => test(row));
}

/** ==, ~ and a word with a wildcard take a whole value, where people often mean a part. */
function adviseOnParts<Row>(term: Term, subject: Subject<Row>): string | undefined {
  if ("operands" in term)
    return term.operands.map((each) => adviseOnParts(each, subject)).find(Boolean);
  if (term.kind === "not" || subject.rows.some(compile(term, subject))) return undefined;

  const { text } = term.kind === "word" ? term.word : term.value;
  const part = `*${text}*`.replace(/\*+/g, "*");
  const [fits, typed] = [glob(part), /\s/.test(part) ? quoted(part) : part];
  if (term.kind === "word") {
    const isPart = hasWildcard(text) && subject.rows.some(compileWord(part, subject));
    return isPart ? `A pattern must fit a whole name. Try ${typed}` : undefined;
  }
  const field = subject.field(term.name.text);
  const hasPart = (row: Row) => typeof field?.of(row) === "string" && fits(plain(field.of(row)));
  if (term.isNegated || !/==|~/.test(term.relation) || !subject.rows.some(hasPart))
    return undefined;
  return `No ${term.name.text} is exactly '${text}'. Try ${term.name.text} ~ ${typed}`;
}

/** There is none for an empty text. One with a mistake passes nothing. */
export function createFilter<Row>(source: string, subject: Subject<Row>): Filter<Row> | undefined {
  if (!source.trim()) return undefined;
  try {
    const term = parse(source, (name) => subject.field(name) !== undefined);
    const passes = compile(term, subject);
    return {
      passes,
      problem: subject.rows.some(passes) ? undefined : adviseOnParts(term, subject),
    };
  } catch (error) {
    if (!(error instanceof Mistake)) throw error;
    return { passes: () => false, problem: `Column ${error.offset + 1}: ${error.message}` };
  }
}
