/** What the page knows of a process at one moment: see src/analysis/viewer/process_summary.c. */
import { hasTable, rowsOf } from "../data/tables";

interface Origin {
  name: string | null;
  pid: number | null;
  date: string | null;
}

export const readOrigin = () => (hasTable("process") ? rowsOf<Origin>("process")[0] : undefined);

/** The sentences that the command prints around its tables. */
export const remarksOf = (section: string) =>
  rowsOf<{ text: string }>(`${section}_remarks`)[0].text.split("\n").filter(Boolean);
