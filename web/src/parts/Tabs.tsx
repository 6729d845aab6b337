import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { actOnKey } from "./hooks";

export interface Tab {
  id: string;
  title: string;
  content?: ComponentChildren;
}

interface Props {
  tabs: Tab[];
  current: string;
}

export function Tabs(props: Props & { label: string; onChange: (id: string) => void }) {
  const { tabs, current, label, onChange } = props;
  const list = useRef<HTMLDivElement>(null);
  const step = (by: number) => () => {
    const index = (tabs.findIndex((tab) => tab.id === current) + by + tabs.length) % tabs.length;
    onChange(tabs[index].id);
    list.current?.querySelectorAll("button")[index].focus();
  };

  return (
    <div
      ref={list}
      class="tabs"
      role="tablist"
      aria-label={label}
      onKeyDown={(event) => actOnKey(event, { ArrowLeft: step(-1), ArrowRight: step(1) })}
    >
      {tabs.map(({ id, title }) => (
        <button
          key={id}
          role="tab"
          aria-selected={id === current}
          tabIndex={id === current ? 0 : -1}
          onClick={() => onChange(id)}
        >
          {title}
        </button>
      ))}
    </div>
  );
}

/** A panel is made when it is first shown, and then keeps its state. */
export function Panels({ tabs, current }: Props) {
  const seen = useRef(new Set<string>()).current.add(current);
  return (
    <div class="panels">
      {tabs
        .filter(({ id }) => seen.has(id))
        .map(({ id, title, content }) => (
          <section key={id} role="tabpanel" aria-label={title} inert={id !== current}>
            {content}
          </section>
        ))}
    </div>
  );
}
