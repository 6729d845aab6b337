/** Compares a value with that of a comparison, as src/analysis/filter/probe.c does. */
import type { Value } from "../data/tables";
import { parseDuration, parseSize } from "../data/units";
import { glob } from "./glob";
import type { Comparison, Relation } from "./syntax";

/** Pages hold an enumeration's values by name. */
export interface Enumeration {
  isFlags: boolean;
  /** By name, in lower case. */
  values: Map<string, bigint>;
  names: string[];
}

/** What a name in a filter stands for. */
export interface Field<Row> {
  of: (row: Row) => Value | undefined;
  /** If it counts time, the nanoseconds in its unit. */
  unit?: number;
  ignoresCase?: boolean;
  enumerationOf?: (row: Row) => Enumeration | undefined;
}

/** Integers beyond 2^53 are big, so that they compare exactly. */
type Numeric = number | bigint;

const GUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export const timeUnitOf = (name: string) =>
  /(Ns|_ns)$/.test(name) ? 1 : /(Ms|_ms|Milliseconds)$/.test(name) ? 1e6 : undefined;

function plainNumber(text: string): Numeric | undefined {
  if (/^(0x[\da-f]+|-?\d{16,})$/i.test(text)) return BigInt(text);
  return /^[+-]?\.?\d/.test(text) && !isNaN(Number(text)) ? Number(text) : undefined;
}

/** 12, -0.5, 1e6, 0x1f, true, 64KB, 1,000 or 5%; for a field that counts time, 5ms. */
function typedNumber(text: string, unit?: number) {
  if (/^(true|false)$/i.test(text)) return Number(/^t/i.test(text));
  const number = plainNumber(text.replace(/,(?=\d{3}\b)|%$/g, ""));
  if (number !== undefined || !unit) return number ?? parseSize(text);
  const nanoseconds = parseDuration(text);
  return nanoseconds === undefined ? undefined : nanoseconds / unit;
}

/** A name, or for flags several, as in A|B. */
function enumerated({ isFlags, values }: Enumeration, text: string) {
  let bits = 0n;
  for (const name of isFlags ? text.split("|") : [text]) {
    const value = values.get(name.toLowerCase()) ?? plainNumber(name);
    if (value === undefined || !Number.isInteger(Number(value))) return undefined;
    bits |= BigInt(value);
  }
  return bits;
}

/** Pages hold addresses and the largest integers as texts. */
function numberIn(value: Value, enumeration?: Enumeration) {
  if (typeof value === "number" || typeof value === "boolean") return Number(value);
  if (typeof value !== "string") return undefined;
  if (enumeration) return enumerated(enumeration, value);
  return /^(0x[\da-f]+|-?\d{16,20})$/.test(value) ? BigInt(value) : undefined;
}

function isInOrder<Kind extends Numeric | string>(relation: Relation, a: Kind, b: Kind) {
  if (a < b) return relation.startsWith("<");
  return a > b ? relation.startsWith(">") : relation.endsWith("=");
}

/** Whether any item of a list passes, or else the value itself. */
export const someItem = (value: Value, test: (item: Value) => boolean): boolean =>
  Array.isArray(value) ? value.some((item) => someItem(item, test)) : test(value);

/** True, not zero, or not empty. */
export function isSet<Row>(field: Field<Row>, row: Row) {
  return someItem(field.of(row) ?? null, (item) => {
    const number = numberIn(item, field.enumerationOf?.(row));
    return number === undefined ? Boolean(item) : Number(number) !== 0;
  });
}

export function comparer<Row>(
  { relation, value: { text }, isNegated }: Comparison,
  field: Field<Row>,
) {
  const typed = typedNumber(text, field.unit);
  const fits = glob(text);
  const wantedOf = (enumeration?: Enumeration) =>
    (enumeration && enumerated(enumeration, text)) ?? typed;

  const testText = (item: string) => {
    // "9" is less than "10" to anyone who types a number.
    const number = relation === "==" ? undefined : plainNumber(item);
    if (number !== undefined && typed !== undefined) return isInOrder(relation, number, typed);
    if (!field.ignoresCase && !GUID.test(item)) return isInOrder(relation, item, text);
    return isInOrder(relation, item.toLowerCase(), text.toLowerCase());
  };
  const test = (item: Value, enumeration?: Enumeration) => {
    if (typeof item === "object") return false;
    if (relation === "~") return fits(String(item));
    const [number, wanted] = [numberIn(item, enumeration), wantedOf(enumeration)];
    if (number === undefined) return testText(String(item));
    if (wanted === undefined) return false;
    if (relation !== "&") return isInOrder(relation, number, wanted);
    const areWhole = [number, wanted].every((each) => Number.isInteger(Number(each)));
    return areWhole && (BigInt(number) & BigInt(wanted)) !== 0n;
  };

  return {
    holds: (row: Row) => {
      const value = field.of(row);
      if (value === undefined || value === null) return false;
      return someItem(value, (item) => test(item, field.enumerationOf?.(row))) !== isNegated;
    },
    /** Whether the value that was typed is one that this row's field could have. */
    isSensible: (row: Row) => {
      const enumeration = field.enumerationOf?.(row);
      return someItem(field.of(row) ?? null, (item) => {
        if (typeof item === "object") return false;
        if (relation === "~" || wantedOf(enumeration) !== undefined) return true;
        return numberIn(item, enumeration) === undefined;
      });
    },
  };
}
