/** Names, and the two chains of them: a path from a root, and a stack. */
import { visible } from "../data/format";
import { splitQualifiers, withoutArguments } from "../data/names";
import type { Frame } from "../data/tree";

/** A type's full name, in which the namespaces recede. */
export function TypeName({ name }: { name: string }) {
  const text = visible(name);
  return (
    <span class="name" title={text}>
      {splitQualifiers(text).map((part, index) =>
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

export function Stack({ frames }: { frames: Frame[] }) {
  if (frames.length === 0) return <p class="quiet">No stack was recorded.</p>;
  return (
    <ol class="stack">
      {frames.map(({ name, kind, file, line }, index) => (
        <li key={index} class={kind} title={name}>
          {kind === "library" || kind === "package" ? withoutArguments(name) : name}
          {line ? <small> {`${visible(file ?? "")}:${line}`}</small> : null}
        </li>
      ))}
    </ol>
  );
}
