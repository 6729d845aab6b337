import type { ComponentChildren } from "preact";
import { Icon } from "./Icon";

interface Field<Value> {
  label: string;
  value: Value;
  onChange: (value: Value) => void;
}

export function Search({ label, value, onChange, hint }: Field<string> & { hint?: string }) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={hint ?? label}
      spellcheck={false}
      value={value}
      onInput={(event) => onChange(event.currentTarget.value)}
    />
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
