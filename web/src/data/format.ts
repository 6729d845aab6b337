/** Numbers as people read them, in the units of the command line. */
import type { ColumnKind, Value } from "./tables";

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const precise = new Intl.NumberFormat("en-US", {
  minimumFractionDigits: 3,
  maximumFractionDigits: 3,
});

export const count = (number: number) => grouped.format(number);

export const counted = (number: number, one: string, many = `${one}s`) =>
  `${count(number)} ${Math.round(number) === 1 ? one : many}`;

export function bytes(size: number) {
  const units = ["B", "KB", "MB", "GB", "TB", "PB"];
  let unit = 0;
  for (; size >= 1023.95 && unit < units.length - 1; unit++) size /= 1024;
  return `${size.toFixed(unit === 0 ? 0 : 1)} ${units[unit]}`;
}

const threeDigits = (number: number) => number.toFixed(number < 9.995 ? 2 : number < 99.95 ? 1 : 0);
const twoPlaces = (number: number) => String(Math.floor(number)).padStart(2, "0");

export function duration(milliseconds: number) {
  const seconds = milliseconds / 1000;
  if (milliseconds === 0) return "0 ms";
  if (milliseconds < 0.9995) return `${threeDigits(milliseconds * 1000)} µs`;
  if (milliseconds < 999.5) return `${threeDigits(milliseconds)} ms`;
  if (seconds < 60) return `${threeDigits(seconds)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${twoPlaces(seconds % 60)}s`;
  return `${Math.floor(seconds / 3600)}h ${twoPlaces((seconds / 60) % 60)}m`;
}

export const nanoseconds = (amount: number) => duration(amount / 1e6);

/** A moment of the trace, in milliseconds. */
export const time = (milliseconds: number) => precise.format(milliseconds);

export const rate = (perSecond: number) =>
  `${perSecond < 10 && perSecond > 0 ? perSecond.toFixed(1) : count(perSecond)}/s`;

export function share(part: number, whole: number) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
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
  time: (milliseconds) => `${(milliseconds / 1000).toFixed(3)} s`,
  percent: (percent) => share(percent, 100),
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
