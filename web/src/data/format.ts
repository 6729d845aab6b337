/** Numbers as people read them, to the digit as src/base/units.c has them. */
import type { ColumnKind, Value } from "./tables";

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** Like printf, it takes an exact half to the even digit: 2.25 is "2.2". */
export function fixed(number: number, places: number) {
  const isHalf = Math.abs(number * 2 ** (places + 1)) % 2 === 1;
  const even = (2 * Math.round((number * 10 ** places) / 2)) / 10 ** places;
  return (isHalf ? even : number).toFixed(places);
}

export const count = (number: number) => grouped.format(number);

export const counted = (number: number, one: string, many = `${one}s`) =>
  `${count(number)} ${Math.round(number) === 1 ? one : many}`;

export function bytes(size: number) {
  const units = ["KB", "MB", "GB", "TB", "PB", "EB"];
  let [scaled, unit] = [Math.round(size) / 1024, 0];
  if (scaled < 1) return `${Math.round(size)} B`;
  for (; scaled >= 1023.95 && unit < units.length - 1; unit++) scaled /= 1024;
  return `${fixed(scaled, 1)} ${units[unit]}`;
}

const twoPlaces = (number: number) => String(Math.floor(number)).padStart(2, "0");

export function nanoseconds(amount: number): string {
  const size = Math.round(Math.abs(amount));
  const seconds = Math.max(size / 1e9, 60);
  if (size === 0) return "0 ms";
  if (amount < 0) return `−${nanoseconds(size)}`;
  if (size < 1e3) return `${size} ns`;
  if (size < 1e6) return `${Math.floor(size / 1e3)} µs`;
  if (size < 999.95e6) return `${fixed(size / 1e6, 1)} ms`;
  if (size < 59.995e9) return `${fixed(size / 1e9, 2)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${twoPlaces(seconds % 60)}s`;
  return `${Math.floor(seconds / 3600)}h ${twoPlaces((seconds / 60) % 60)}m`;
}

export const duration = (milliseconds: number) => nanoseconds(milliseconds * 1e6);

/** A moment of the trace, in milliseconds. */
export const time = (milliseconds: number) => fixed(milliseconds, 3);

export const rate = (perSecond: number) =>
  `${perSecond < 10 && perSecond > 0 ? fixed(perSecond, 1) : count(perSecond)}/s`;

const percent = (fraction: number) => `${fixed(100 * fraction, 1)}%`;

export function share(part: number, whole: number) {
  const fraction = whole > 0 ? part / whole : 0;
  return fraction > 0 && fraction < 0.0005 ? "<0.1%" : percent(fraction);
}

export const signed = (number: number, format: (size: number) => string) =>
  (number > 0 ? "+" : number < 0 ? "−" : "") + format(Math.abs(number));

export const date = (iso: string) => `${iso.slice(0, 10)} ${iso.slice(11, 19)} UTC`;

/** Characters that would hide, or reorder the text around them, are spelled out. */
export const visible = (text: string) =>
  text.replace(
    /(?![\n\r\t])[\p{Cc}\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** Any value on one line. */
export function plain(value: Value | undefined): string {
  if (value === null || value === undefined) return "";
  if (typeof value !== "object") return visible(String(value));
  if (Array.isArray(value)) return `[${value.map(plain).join(", ")}]`;
  const fields = Object.entries(value).map(([name, field]) => `${visible(name)}=${plain(field)}`);
  return `{${fields.join(" ")}}`;
}

const formats: Partial<Record<ColumnKind, (number: number) => string>> = {
  count,
  bytes,
  duration,
  time,
  percent: (amount) => percent(amount / 100),
  countDelta: (delta) => signed(delta, count),
  bytesDelta: (delta) => signed(delta, bytes),
};

export const cell = (kind: ColumnKind, value: Value) =>
  (typeof value === "number" ? formats[kind]?.(value) : undefined) ?? plain(value);

export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** A message of the command line, whose first line is a clause, as prose. A file keeps its name. */
export const sentences = (message: string) =>
  visible(message)
    .replace(/^[a-z]+ /, capitalised)
    .replace(/([^.\n])$/gm, "$1.");
