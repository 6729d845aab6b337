/** Names, and the two chains of them: a path from a root, and a stack. */
import { counted, visible } from "../data/format";
import { splitMethod, splitQualifiers } from "../data/names";
import { type Frame, mayBeUsers } from "../data/tree";

/** A type's or a method's full name, in which the namespaces recede. */
export function TypeName({ name, isMethod }: { name: string; isMethod?: boolean }) {
  const text = visible(name);
  return (
    <span class="name" title={text}>
      {(isMethod ? splitMethod(text) : splitQualifiers(text)).map((part, index) =>
        index % 2 ? <i key={index}>{part}</i> : part && <span key={index}>{part}</span>,
      )}
    </span>
  );
}

export function Path({ steps }: { steps: string[] }) {
  return (
    <ol class="path">
      {steps.map((step, index) => (
        <li key={index}>{index === 0 ? <b>{visible(step)}</b> : <TypeName name={step} />}</li>
      ))}
    </ol>
  );
}

const LEAF_FRAMES = 3;
const USUAL_FRAMES = 8;

/** Like the terminal, it folds each run of others' frames but for where it ends and is entered. */
function foldRuns(frames: Frame[]) {
  const lines: (Frame | Frame[])[] = [];
  for (let start = 0, end = 0; start < frames.length; start = ++end) {
    while (end < frames.length && !mayBeUsers(frames[end])) end++;
    const isEntered = end < frames.length;
    const first = start > 0 ? start : isEntered ? LEAF_FRAMES : USUAL_FRAMES;
    const last = end - Number(isEntered);
    if (last - first < 2) lines.push(...frames.slice(start, end + 1));
    else
      lines.push(
        ...frames.slice(start, first),
        frames.slice(first, last),
        ...frames.slice(last, end + 1),
      );
  }
  return lines;
}

function StackLine({ line: frames }: { line: Frame | Frame[] }) {
  if (Array.isArray(frames)) {
    return (
      <li class="run">
        <details>
          <summary>{counted(frames.length, "frame")} of libraries</summary>
          <ol>
            {frames.map((frame, index) => (
              <StackLine key={index} line={frame} />
            ))}
          </ol>
        </details>
      </li>
    );
  }
  const { name, kind, file, line } = frames;
  return (
    <li class={kind}>
      {name}
      {line ? <small> {`${visible(file ?? "")}:${line}`}</small> : null}
    </li>
  );
}

export function Stack({ frames }: { frames: Frame[] }) {
  if (frames.length === 0) return <p class="quiet">No stack was recorded.</p>;
  return (
    <ol class="stack">
      {foldRuns(frames).map((line, index) => (
        <StackLine key={index} line={line} />
      ))}
    </ol>
  );
}
