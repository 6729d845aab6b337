import { bytes, capitalised, count, nanoseconds } from "../data/format";
import { rowsOf } from "../data/tables";

interface MetricRow {
  name: string;
  unit: "count" | "bytes" | "nanoseconds";
  is_approximate: boolean;
  caveat: string | null;
  fault: string | null;
}

const titles: Partial<Record<string, string>> = {
  cpu: "CPU",
  wall: "Wall clock",
  alloc: "Allocations",
  live: "Live objects",
};

const formats = { count, bytes, nanoseconds };

export type Metric = ReturnType<typeof readMetrics>[number];

export const readMetrics = () =>
  rowsOf<MetricRow>("metrics").map((metric) => ({
    ...metric,
    title: titles[metric.name] ?? capitalised(metric.name),
    format: (weight: number) => (metric.is_approximate ? "≈ " : "") + formats[metric.unit](weight),
  }));
