import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Pace } from "./address";
import { focusWithin } from "./focus";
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

export function Tabs(
  props: Props & { label: string; onChange: (id: string, pace?: Pace) => void },
) {
  const { tabs, current, label, onChange } = props;
  const list = useRef<HTMLDivElement>(null);

  // The focus follows the choice, whatever made that.
  useLayoutEffect(() => {
    if (list.current?.contains(document.activeElement))
      focusWithin(list.current, "[aria-selected=true]");
  }, [current]);

  const step = (by: number) => () => {
    const index = (tabs.findIndex((tab) => tab.id === current) + by + tabs.length) % tabs.length;
    onChange(tabs[index].id, "gradual");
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
          <section key={id} role="tabpanel" aria-label={title} tabIndex={-1} inert={id !== current}>
            {content}
          </section>
        ))}
    </div>
  );
}
