import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { visible } from "../data/format";
import { focusContent } from "./focus";
import { actOnKey } from "./hooks";
import { Icon } from "./Icon";

interface Field<Value> {
  label: string;
  value: Value;
  onChange: (value: Value) => void;
}

/** Enter or ↓ goes on to what was found. */
export function Search(props: Field<string> & { hint?: string; problem?: string }) {
  const { label, value, onChange, hint, problem } = props;
  const id = useId();
  const onKeyDown = (event: KeyboardEvent) => {
    const pane = (event.target as Element).closest(".pane");
    const leave = () => pane && focusContent(pane);
    actOnKey(event, { Enter: leave, ArrowDown: leave, Escape: value ? () => onChange("") : leave });
  };
  return (
    <div class="search">
      <input
        type="search"
        aria-label={label}
        aria-invalid={problem !== undefined}
        aria-describedby={problem && id}
        placeholder={hint ?? label}
        spellcheck={false}
        value={value}
        onInput={(event) => onChange(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      {problem && <Problem id={id} text={problem} />}
    </div>
  );
}

/** What is wrong with the text of the field above it. */
export function Problem({ id, text }: { id?: string; text: string }) {
  return (
    <p id={id} class="problem" role="alert">
      {visible(text)}
    </p>
  );
}

export function Check({ label, value, onChange }: Field<boolean>) {
  return (
    <label class="check">
      <input type="checkbox" checked={value} onChange={() => onChange(!value)} />
      {label}
    </label>
  );
}

export function Choice(props: Field<string> & { children: ComponentChildren }) {
  return (
    <select
      aria-label={props.label}
      value={props.value}
      onChange={(event) => props.onChange(event.currentTarget.value)}
    >
      {props.children}
    </select>
  );
}

/** A filter in force, which a click lifts. */
export function Chip({ text, onRemove }: { text: string; onRemove: () => void }) {
  return (
    <button class="chip" title="Remove this filter" onClick={onRemove}>
      <span>{text}</span>
      <Icon name="remove" />
    </button>
  );
}

export function Meter({ part, whole }: { part: number; whole: number }) {
  const percent = whole > 0 ? Math.min((100 * Math.abs(part)) / whole, 100) : 0;
  return (
    <span class="meter" aria-hidden="true">
      <span class={part < 0 ? "falling" : ""} style={{ width: `${percent}%` }} />
    </span>
  );
}
