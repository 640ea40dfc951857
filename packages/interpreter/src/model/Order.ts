/** The order in which work runs: what it waits for first, then its rank. */

/** `ranked` with each entry put off until all that it waits for have come. Entries in a cycle are left out. */
export const runningOrder = <A>(
  ranked: ReadonlyArray<A>,
  waitsFor: (entry: A) => ReadonlyArray<A>,
): ReadonlyArray<A> => {
  const nodes = new Map(ranked.map((entry, rank) => [entry, { entry, rank, waits: 0, holds: new Array<A>() }]))
  for (const node of nodes.values()) {
    for (const other of waitsFor(node.entry)) if (nodes.get(other)?.holds.push(node.entry)) node.waits++
  }
  // Kept with the lowest rank last.
  const ready = [...nodes.values()].filter(({ waits }) => waits === 0).toReversed()
  const order: Array<A> = []
  for (let next = ready.pop(); next; next = ready.pop()) {
    order.push(next.entry)
    for (const held of next.holds) {
      const node = nodes.get(held)
      if (node && --node.waits === 0) ready.splice(ready.findLastIndex(({ rank }) => rank > node.rank) + 1, 0, node)
    }
  }
  return order
}

/** Entries of which each waits for the next and the last for the first, if there are any. */
export const cycleIn = <A>(
  entries: ReadonlyArray<A>,
  waitsFor: (entry: A) => ReadonlyArray<A>,
): ReadonlyArray<A> | undefined => {
  const stuck = new Set(entries)
  for (const entry of runningOrder(entries, waitsFor)) stuck.delete(entry)
  const path = new Set<A>()
  let [at] = stuck
  while (at !== undefined && !path.has(at)) {
    path.add(at)
    at = waitsFor(at).find((other) => stuck.has(other))
  }
  return at === undefined ? undefined : [...path].slice([...path].indexOf(at))
}
