/** The list with one more item, and without the oldest ones beyond `size`. */
export const append = <A>(items: ReadonlyArray<A>, item: A, size: number): ReadonlyArray<A> => {
  const kept = items.slice(Math.max(0, items.length + 1 - size))
  kept.push(item)
  return kept
}
