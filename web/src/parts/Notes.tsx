import { sentences } from "../data/format";
import { rowsOf } from "../data/tables";
import { Icon } from "./Icon";

export function Note({ text, isWarning }: { text: string; isWarning?: boolean }) {
  return (
    <p class={isWarning ? "note warning" : "note"}>
      <Icon name={isWarning ? "warning" : "note"} />
      <span>{text}</span>
    </p>
  );
}

/** What the capture lacks, and what the page leaves out. It is in sight in every view. */
export function Notes() {
  const notes = rowsOf<{ is_warning: boolean; text: string }>("notes");
  notes.sort((a, b) => Number(b.is_warning) - Number(a.is_warning));
  return (
    <aside class="notes" aria-label="Limits of this page">
      {notes.map((note) => (
        <Note key={note.text} text={sentences(note.text)} isWarning={note.is_warning} />
      ))}
    </aside>
  );
}
