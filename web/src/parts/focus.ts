/** The keyboard always has somewhere to act: the focus never drops to the body. */

const isInSight = (element: Element) => element.isConnected && !element.closest("[inert]");

/** The first that is in sight, of the first selector that has any. */
export function focusWithin(parent: Element, ...selectors: string[]) {
  const target = selectors
    .flatMap((selector) => [...parent.querySelectorAll<HTMLElement>(selector)])
    .find(isInSight);
  target?.focus({ preventScroll: true });
  return target !== undefined;
}

/** A table or graph, or failing that a link, or the panel itself. */
export const focusContent = (parent: Element) =>
  focusWithin(parent, ".grid, .flame, .timeline", "[role=tabpanel] a", "[role=tabpanel]");

/** When the focused element goes, the nearest table or graph takes over. */
export function keepFocus(root: Element) {
  let ancestors: Element[] = [];

  root.addEventListener("focusin", (event) => {
    ancestors = event.composedPath().filter((each) => each instanceof Element);
  });
  new MutationObserver(() => {
    if (ancestors.length > 0 && !isInSight(ancestors[0]))
      ancestors.filter(isInSight).some(focusContent);
  }).observe(root, { subtree: true, childList: true, attributeFilter: ["inert"] });
}
