import {
  elementScroll,
  observeElementOffset,
  observeElementRect,
  Virtualizer,
} from "@tanstack/virtual-core";
import { useCallback, useLayoutEffect, useState } from "preact/hooks";
import type { ElementRef } from "./hooks";

/** Which rows of a long list are in sight, between a sticky header and a sticky footer. */
export function useVirtual<Row>(
  scroller: ElementRef,
  rows: Row[],
  heightOf: (row: Row) => number,
  headerHeight: number,
  footerHeight = 0,
) {
  const [, setVersion] = useState(0);
  const options = {
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: (index: number) => heightOf(rows[index]),
    // A new function makes it measure again.
    getItemKey: useCallback((index: number) => index, [rows]),
    paddingStart: headerHeight,
    scrollPaddingStart: headerHeight,
    scrollPaddingEnd: footerHeight,
    overscan: 6,
    onChange: () => setVersion((version) => version + 1),
    scrollToFn: elementScroll,
    observeElementRect,
    observeElementOffset,
  };
  const [virtualizer] = useState(() => new Virtualizer<HTMLElement, Element>(options));

  virtualizer.setOptions(options);
  useLayoutEffect(() => virtualizer._didMount(), [virtualizer]);
  useLayoutEffect(() => virtualizer._willUpdate());
  return virtualizer;
}
