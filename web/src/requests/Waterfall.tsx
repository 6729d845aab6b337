import { append, sumOf } from "../data/basics";
import { count, counted, duration, time, visible } from "../data/format";
import { Link } from "../parts/Link";
import { Note } from "../parts/Notes";
import { between, sliceOf } from "../trace/range";
import { toRange, WHOLE_TRACE } from "../trace/scope";
import type { Trace } from "../trace/trace";
import { VIEW } from "../trace/viewport";
import { State } from "./columns";
import type { Requests, SingleRequest, Span } from "./endpoint";

const percent = (part: number, whole: number) => `${(100 * part) / (whole || 1)}%`;

/** All calls to one target share a row, so that an N+1 looks like one. */
function Target({ spans, whole }: { spans: Span[]; whole: number }) {
  const [{ kind, target, place }] = spans;
  return (
    <li>
      <p>
        <b>{duration(sumOf(spans, (span) => span.duration_ms))}</b>
        {spans.length > 1 && <b>{count(spans.length)} ×</b>}
        <code>{visible(target)}</code>
      </p>
      <div class="track">
        {spans.map((span, index) => (
          <span
            key={index}
            class={span.failed ? "failed" : kind}
            title={`${duration(span.duration_ms)}, after ${duration(span.after_ms)}`}
            style={{ left: percent(span.after_ms, whole), width: percent(span.duration_ms, whole) }}
          />
        ))}
      </div>
      {place && <small>{visible(place)}</small>}
    </li>
  );
}

function toTimeline({ axis }: Trace, { start_ms, duration_ms }: SingleRequest) {
  const range = between(axis, sliceOf(axis, start_ms), sliceOf(axis, start_ms + duration_ms));
  const view = between(axis, 2 * range.start - range.end, 2 * range.end - range.start);
  return {
    screen: "timeline",
    ...WHOLE_TRACE,
    ...toRange(axis, "", range),
    ...toRange(axis, VIEW, view),
  };
}

interface Props {
  trace: Trace;
  requests: Requests;
  request: SingleRequest;
}

/** One request: when it made its calls and was paused, and at which lines it spent its time. */
export function Waterfall({ trace, requests, request }: Props) {
  const { spans, lines } = requests.detailsOf(request);
  const missing = request.calls - spans.filter(({ kind }) => kind !== "gc").length;
  const targets = new Map<string, Span[]>();
  for (const span of [...spans].sort((a, b) => a.after_ms - b.after_ms))
    append(targets, span.target, span);

  return (
    <aside class="details waterfall" aria-label="Chosen request" tabIndex={0}>
      <h2>{visible(request.path)}</h2>
      <p class="quiet">
        {request.finished ? "Took" : "Still under way after"} {duration(request.duration_ms)}, from{" "}
        {time(request.start_ms)} ms{request.status && `, with status ${request.status}`} ·{" "}
        <Link to={toTimeline(trace, request)}>See it on the timeline</Link>
      </p>
      {targets.size > 0 && (
        <>
          <p class="scale">
            <span>0</span>
            <span>{duration(request.duration_ms / 2)}</span>
            <span>{duration(request.duration_ms)}</span>
          </p>
          <ol aria-label="Waterfall">
            {[...targets].map(([target, those]) => (
              <Target key={target} spans={those} whole={request.duration_ms} />
            ))}
          </ol>
        </>
      )}
      {missing > 0 && <Note text={`The page leaves out its last ${counted(missing, "call")}.`} />}
      {lines.length > 0 && <h3>Where its time went</h3>}
      <ol aria-label="Lines">
        {lines.map((line, index) => (
          <li key={index}>
            <p>
              <b>{duration(line.time_ms)}</b> <State name={line.state} />
              <code>{visible(line.place)}</code>
            </p>
          </li>
        ))}
      </ol>
      {targets.size + lines.length === 0 && <Note text="The trace tells nothing more of it." />}
      <p class="quiet activity">Activity {request.activity_id}</p>
    </aside>
  );
}
