/** The rows of `clrlens heap suspects`. */
import { rowsOf } from "../data/tables";
import type { Step } from "./heap";

export interface Suspect {
  type: string | null;
  held_type: string | null;
  retained_bytes: number;
  path: string[];
  owner_path: Step[];
  other_owner_path: Step[];
  severity: string;
  summary: string;
  advice: string;
  values: string[] | null;
}

export const readSuspects = () => rowsOf<Suspect>("suspects");
