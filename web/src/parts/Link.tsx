import type { ComponentChildren } from "preact";
import { addressWith, type Changes, go, useAddress } from "./address";

interface Props {
  to: Changes;
  class?: string;
  title?: string;
  "aria-current"?: boolean;
  children: ComponentChildren;
}

/** A real link to another view of the page, so it can also be copied or opened in a new tab. */
export function Link({ to, ...rest }: Props) {
  const onClick = (event: MouseEvent) => {
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(to);
  };
  return <a href={useAddress(() => addressWith(to))} onClick={onClick} {...rest} />;
}
