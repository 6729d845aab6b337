/** Amounts as people type them, by the rules of src/base/units.c. */

const [K, M, G] = [2 ** 10, 2 ** 20, 2 ** 30];
const SIZES = { b: 1, k: K, kb: K, kib: K, m: M, mb: M, mib: M, g: G, gb: G, gib: G, tb: K * G };
const [S, MIN, H, D] = [1e9, 60e9, 3600e9, 86400e9];
const TIMES = { "": S, ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: S, m: MIN, min: MIN, h: H, d: D };

function scaled(text: string, units: Record<string, number>) {
  const [, number, unit = "?"] = /^(\d+(?:\.\d+)?) *(\S*)$/.exec(text.toLowerCase()) ?? [];
  return Object.hasOwn(units, unit) ? Math.round(Number(number) * units[unit]) : undefined;
}

/** 64KB or 1.5 GB, in bytes. */
export const parseSize = (text: string) => scaled(text, SIZES);

/** 500ms, 5m, hh:mm:ss or a number of seconds, in nanoseconds. */
export function parseDuration(text: string) {
  const clock = /^(?:(\d+):)?(\d+):([0-5]?\d):([0-5]?\d)$/.exec(text);
  if (!clock) return scaled(text, TIMES);
  return [D, H, MIN, S].reduce(
    (sum, unit, part) => sum + unit * Number(clock.at(part + 1) ?? 0),
    0,
  );
}
