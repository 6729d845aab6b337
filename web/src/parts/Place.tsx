import { visible } from "../data/format";
import { TypeName } from "./chains";

/** The method, and what follows it: " in Cart.cs:12", or nothing. */
export function splitPlace(text: string) {
  const [, method = text, line = ""] = /^(.*)( in \S+:\d+)$/s.exec(text) ?? [];
  return [method, line];
}

/** "Shop.Cart.Add in Cart.cs:12", in a table's cell. The line is the last part to be cut. */
export function Place({ text }: { text: string }) {
  const [method, line] = splitPlace(text);
  return (
    <span class="place">
      <TypeName name={method} isMethod />
      {line && <i>{visible(line)}</i>}
    </span>
  );
}
