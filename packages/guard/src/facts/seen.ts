/**
 * A bounded, immutable set of 30-bit hashes that is plain JSON. It is a two-level table of short buckets, so adding
 * copies only the buckets that change. A full bucket forgets its oldest hash, and what is forgotten looks new again:
 * the guard errs towards letting work go on.
 */
type Bucket = ReadonlyArray<number>
export type Seen = ReadonlyArray<ReadonlyArray<Bucket>>

const fanOut = 16
const bucketSize = 32
const none: Bucket = []

export const nothingSeen: Seen = Array.from({ length: fanOut }, () => Array.from({ length: fanOut }, () => none))

export const hasSeen = (seen: Seen, hash: number): boolean =>
  seen[hash & 15]?.[(hash >> 4) & 15]?.includes(hash) ?? false

export const remember = (seen: Seen, hashes: ReadonlyArray<number>): Seen => {
  if (hashes.length === 0) return seen
  const rows: Array<Array<Bucket> | undefined> = []
  for (const hash of hashes) {
    const row = (rows[hash & 15] ??= seen[hash & 15]?.slice() ?? [])
    const bucket = row[(hash >> 4) & 15] ?? none
    if (bucket.includes(hash)) continue
    const grown = bucket.slice(bucket.length < bucketSize ? 0 : 1)
    grown.push(hash)
    row[(hash >> 4) & 15] = grown
  }
  return seen.map((row, index) => rows[index] ?? row)
}
