import { useRef } from "preact/hooks";
import { useShortcuts } from "./hooks";
import { Icon } from "./Icon";

const keys: Record<string, [string, string][]> = {
  Anywhere: [
    ["1…9", "go to a view"],
    ["/", "search; Enter goes on to the results, and Esc clears it"],
    ["t", "change the theme"],
    ["Tab", "go to the next control, graph or table"],
  ],
  Timeline: [
    ["Drag", "select a range"],
    ["← →", "move the range; with Shift, its end"],
    ["↑ ↓", "select a thread or process; Space opens a process"],
    ["Enter", "zoom to the range"],
    ["+ −", "zoom; so does Ctrl with the wheel"],
    ["Esc", "select everything, then zoom out"],
  ],
  "Flame graphs and tables": [
    ["← ↑ → ↓", "move"],
    ["Enter", "zoom to the frame, or open the group"],
    ["Esc", "zoom out; Backspace does so by one frame"],
  ],
};

export function Help() {
  const dialog = useRef<HTMLDialogElement>(null);
  const open = () => dialog.current?.showModal();

  useShortcuts({ "?": open });
  return (
    <>
      <button class="icon" title="Keys" onClick={open}>
        <Icon name="help" />
      </button>
      <dialog ref={dialog} aria-label="Keys">
        {Object.entries(keys).map(([place, actions]) => (
          <section key={place}>
            <h2>{place}</h2>
            {actions.map(([key, action]) => (
              <p key={key}>
                <kbd>{key}</kbd> {action}
              </p>
            ))}
          </section>
        ))}
        <button onClick={() => dialog.current?.close()}>Close</button>
      </dialog>
    </>
  );
}
