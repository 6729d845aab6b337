/** What `clrlens diagnose` adds to its page: see src/jobs/diagnose/steps_linux.c. */
import { rowsOf } from "../data/tables";
import type { Finding } from "./finding";

export interface Check {
  topic: string;
  result: "healthy" | "troubled" | "unchecked";
  detail: string;
}

export const readChecks = () => rowsOf<Check>("diagnosis_checks");

/** Its ranked list stands for the screens' own, whose findings only lend it their links. */
export function diagnosedFindings(sources: (() => Finding[])[]): Finding[] {
  const shown = sources.flatMap((source) => source());

  return rowsOf<Finding & { culprit: string | null }>("diagnosis_findings").map((finding) => {
    const alike = shown.filter(({ kind }) => kind === finding.kind);
    const same =
      alike.find(({ summary }) => finding.summary.includes(summary)) ??
      alike.find(({ summary }) => finding.culprit && summary.includes(finding.culprit));
    return { ...finding, links: same?.links ?? [] };
  });
}
