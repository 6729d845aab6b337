import { useMemo } from "preact/hooks";
import { visible } from "../data/format";
import { hasTable } from "../data/tables";
import { Link } from "../parts/Link";
import { toReport } from "../reports/links";
import { readReports, titleOf } from "../reports/summary";
import { type Check, readChecks } from "./diagnosis";
import type { Finding } from "./finding";

const SEVERITIES = ["critical", "warning", "note"];

function Card({ severity, kind, summary, evidence, next, links }: Finding) {
  const lead = links.at(0);
  return (
    <article class={`card finding is-${severity}`}>
      <h3>
        <b>{severity}</b> {kind.replaceAll("-", " ")}
      </h3>
      <p class="summary">
        {lead ? <Link to={lead.to}>{visible(summary)}</Link> : visible(summary)}
      </p>
      {evidence && evidence.length > 0 && <pre>{visible(evidence.join("\n"))}</pre>}
      <p class="leads">
        {links.map(({ text, to }) => (
          <Link key={text} to={to}>
            {visible(text)}
          </Link>
        ))}
        {next && <code>{visible(next)}</code>}
      </p>
    </article>
  );
}

/** No finding is a claim only about what was recorded. */
function Coverage() {
  const reports = readReports();
  const unrecorded = reports.filter(({ needs }) => needs);
  return (
    <aside>
      <section class="card">
        <h3>What was recorded</h3>
        {reports.every(({ summary }) => summary === null) && <p>No report has any events.</p>}
        {reports.map(
          ({ report, summary }) =>
            summary !== null && (
              <p key={report}>
                <Link to={report === "leaks" ? { screen: "leaks" } : toReport(report)}>
                  {titleOf(report)}
                </Link>{" "}
                {visible(summary)}
              </p>
            ),
        )}
      </section>
      {unrecorded.length > 0 && (
        <section class="card">
          <h3>Not looked at: clrlens record needs more</h3>
          {unrecorded.map(({ report, needs }) => (
            <p key={report}>
              <b>{titleOf(report)}</b> {needs}
            </p>
          ))}
        </section>
      )}
    </aside>
  );
}

function Checks({ title, result }: { title: string; result: Check["result"] }) {
  const checks = readChecks().filter((check) => check.result === result);
  if (checks.length === 0) return null;
  return (
    <section class="card">
      <h3>{title}</h3>
      {checks.map(({ topic, detail }, index) => (
        <p key={index}>
          <b>{topic}</b> {visible(detail)}
        </p>
      ))}
    </section>
  );
}

/** The first screen. Each source gives its findings with the worst first. */
export function Findings({ sources }: { sources: (() => Finding[])[] }) {
  const findings = useMemo(() => {
    const rank = ({ severity }: Finding) => SEVERITIES.indexOf(severity);
    return sources.flatMap((source) => source()).sort((a, b) => rank(a) - rank(b));
  }, [sources]);
  const isDiagnosis = hasTable("diagnosis_checks");
  const isCalm = findings.every(({ severity }) => severity === "note");

  return (
    <div class="scroll">
      <div class="findings">
        <div>
          <h2>
            {isCalm
              ? "Nothing stands out in what was captured"
              : "What stands out, the worst first"}
          </h2>
          {isCalm && !isDiagnosis && hasTable("trace") && (
            <p class="quiet">
              No trace shows a request or an await that began before it, or what the memory holds.
            </p>
          )}
          {findings.map((finding, index) => (
            <Card key={index} {...finding} />
          ))}
        </div>
        {isDiagnosis ? (
          <aside>
            <Checks title="Checked, and healthy" result="healthy" />
            <Checks title="Could not check" result="unchecked" />
          </aside>
        ) : (
          hasTable("reports") && <Coverage />
        )}
      </div>
    </div>
  );
}
