/**
 * A bounded, immutable set of 30-bit hashes that is plain JSON. It is a two-level table of short buckets, so adding
 * copies only the buckets that change. A full bucket forgets its oldest hash, and what is forgotten looks new again:
 * the guard errs towards letting work go on.
 */
type Bucket = ReadonlyArray<number>
export type Seen = ReadonlyArray<ReadonlyArray<Bucket>>

const fanOut = 32
const bucketSize = 10
const none: Bucket = []

const rowOf = (hash: number): number => hash & (fanOut - 1)
const columnOf = (hash: number): number => (hash >> 5) & (fanOut - 1)

const emptyRow = Array.from({ length: fanOut }, () => none)
export const nothingSeen: Seen = Array.from({ length: fanOut }, () => emptyRow)

export const hasSeen = (seen: Seen, hash: number): boolean =>
  seen[rowOf(hash)]?.[columnOf(hash)]?.includes(hash) ?? false

const noCopies = Array.from({ length: fanOut }, (): Array<Bucket> | undefined => undefined)

export const remember = (seen: Seen, hashes: ReadonlyArray<number>): Seen => {
  const rows = seen.slice()
  const copies = noCopies.slice()
  for (const hash of hashes) {
    const bucket = rows[rowOf(hash)]?.[columnOf(hash)] ?? none
    if (bucket.includes(hash)) continue
    const row = (copies[rowOf(hash)] ??= (seen[rowOf(hash)] ?? emptyRow).slice())
    rows[rowOf(hash)] = row
    // The newest comes first. One allocation of the final size is much cheaper than slicing and pushing.
    // oxlint-disable-next-line unicorn/no-new-array
    const grown = new Array<number>(Math.min(bucketSize, bucket.length + 1))
    grown[0] = hash
    for (let index = 1; index < grown.length; index++) grown[index] = bucket[index - 1] ?? 0
    row[columnOf(hash)] = grown
  }
  return rows
}
