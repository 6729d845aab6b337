/** Small functions on numbers and lists. */

export const clamp = (value: number, low: number, high: number) =>
  Math.max(low, Math.min(value, high));

export const sumOf = <Item>(items: Item[], amount: (item: Item) => number) =>
  items.reduce((sum, item) => sum + amount(item), 0);

/** It is 0 if none is above that. Unlike `Math.max(...items)`, it takes any number of them. */
export const largestOf = <Item>(items: Item[], amount: (item: Item) => number) =>
  items.reduce((most, item) => Math.max(most, amount(item)), 0);

export function append<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item) {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}
