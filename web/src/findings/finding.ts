import type { Changes } from "../parts/address";

/** A verdict on the first screen: see src/analysis/findings.h. */
export interface Finding {
  severity: "critical" | "warning" | "note";
  /** Such as "managed-leak". */
  kind: string;
  summary: string;
  /** A stack, a path, or facts. */
  evidence?: string[] | null;
  /** The command that tells more. */
  next?: string | null;
  /** Where the page shows its evidence. The summary leads to the first. */
  links: { text: string; to: Changes }[];
}
