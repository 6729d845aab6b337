/** The filter of the event table: words, -words, and comparisons such as ObjectSize>1MB. */
import { plain } from "../data/format";
import type { EventRow, Property } from "./eventRows";

const COMPARISON = /^([\w.]+)(!=|<=|>=|==|[=<>~])(.+)$/;
const SIZES: Partial<Record<string, number>> = { kb: 2 ** 10, mb: 2 ** 20, gb: 2 ** 30 };

function numberOf(text: string) {
  const size = SIZES[text.slice(-2)];
  return text === "" ? NaN : size ? Number(text.slice(0, -2)) * size : Number(text);
}

/** Beyond 2^53 different numbers become equal, so those are compared as they are written. */
const isEqual = (a: string, b: string) =>
  a === b || (Math.abs(numberOf(a)) < 2 ** 53 && numberOf(a) === numberOf(b));

const operators: Record<string, (value: string, wanted: string) => boolean> = {
  "=": isEqual,
  "==": isEqual,
  "!=": (value, wanted) => !isEqual(value, wanted),
  "~": (value, wanted) => value.includes(wanted.replaceAll("*", "")),
  "<": (value, wanted) => numberOf(value) < numberOf(wanted),
  ">": (value, wanted) => numberOf(value) > numberOf(wanted),
  "<=": (value, wanted) => numberOf(value) <= numberOf(wanted),
  ">=": (value, wanted) => numberOf(value) >= numberOf(wanted),
};

const textOf = (row: EventRow) =>
  (row.text ??= `${row.kind.provider} ${row.kind.event} ${plain(row.fields)}`.toLowerCase());

function parseTerm(term: string, properties: Property[]): (row: EventRow) => boolean {
  if (/^-./.test(term)) {
    const test = parseTerm(term.slice(1), properties);
    return (row) => !test(row);
  }
  const [, name, operator, wanted] = COMPARISON.exec(term) ?? [];
  const named = properties.filter((property) => property.name.toLowerCase() === name);
  if (named.length === 0) return (row) => textOf(row).includes(term);
  return (row) =>
    named.some(({ of }) => {
      const value = of(row);
      return value !== undefined && operators[operator](value.toLowerCase(), wanted);
    });
}

/** An event passes if every term holds. Quotes keep a term with spaces together. */
export function parseQuery(query: string, properties: Property[]) {
  const tight = query.toLowerCase().replace(/("[^"]*")|\s*(!=|<=|>=|==|[=<>~])\s*/g, "$1$2");
  const tests = (tight.match(/(?:[^\s"]+|"[^"]*"?)+/g) ?? [])
    .filter((term) => term !== "&&")
    .map((term) => parseTerm(term.replaceAll('"', ""), properties));
  return (row: EventRow) => tests.every((test) => test(row));
}
