import { render } from "preact";
import { App } from "./App";
import { loadTables } from "./data/tables";
import { keepFocus } from "./parts/focus";

const root = document.getElementById("app") as HTMLElement;

loadTables().then(
  () => {
    root.replaceChildren();
    render(<App />, root);
    keepFocus(root);
  },
  (error: unknown) => {
    root.replaceChildren();
    render(<p class="empty">This page cannot be shown. {String(error)}</p>, root);
  },
);
