/** The most words that are kept of one call. */
export const wordLimit = 256

const slots = 4 * wordLimit
/** No word has this hash, since words keep only 30 bits. */
const vacant = 0x7fffffff

/** A set of up to `wordLimit` hashes, made to be cleared and used again. A new `Set` for each call is slow. */
export class WordSet {
  private readonly table = new Int32Array(slots).fill(vacant)
  private readonly used: Array<number> = []

  private slotOf(word: number): number {
    let slot = word & (slots - 1)
    while (this.table[slot] !== vacant && this.table[slot] !== word) slot = (slot + 1) & (slots - 1)
    return slot
  }

  has(word: number): boolean {
    return this.table[this.slotOf(word)] === word
  }

  /** Whether the word was new, and there was room for it. */
  add(word: number): boolean {
    const slot = this.slotOf(word)
    if (this.table[slot] === word || this.used.length === wordLimit) return false
    this.table[slot] = word
    this.used.push(slot)
    return true
  }

  clear(): void {
    for (let slot = this.used.pop(); slot !== undefined; slot = this.used.pop()) this.table[slot] = vacant
  }
}
