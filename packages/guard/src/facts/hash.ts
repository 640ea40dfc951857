/** Fast hashes for telling texts apart. They are written here because loading `node:crypto` would slow every hook. */

/** Hashes are kept to 30 bits, which V8 stores without allocating. */
export const small = (hash: number): number => {
  const mixed = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b)
  return (mixed ^ (mixed >>> 13)) >>> 2
}

export const mix = (hash: number, value: number): number => {
  const product = Math.imul(hash ^ value, 0x9e3779b1)
  return product ^ (product >>> 15)
}

export const hashText = (text: string): number => {
  let hash = text.length
  for (let index = 0; index < text.length; index++) hash = mix(hash, text.charCodeAt(index))
  return small(hash)
}

const pairedFrom = 4096

/** A running 52-bit hash, wide enough to stand for a call's identity. */
export class Digest {
  private high = 0x1b873593
  private low = 0x27d4eb2f

  add(text: string): void {
    let high = mix(this.high, text.length)
    let low = this.low
    let index = 0
    // A long text goes in two characters at a time, which halves the multiplications.
    for (; index + pairedFrom < text.length; index += 2) {
      const pair = text.charCodeAt(index) | (text.charCodeAt(index + 1) << 16)
      high = mix(high, pair)
      low = mix(low, ~pair)
    }
    for (; index < text.length; index++) {
      const code = text.charCodeAt(index)
      high = mix(high, code)
      low = (Math.imul(low, 0x01000193) + code) | 0
    }
    this.high = high
    this.low = low
  }

  get value(): number {
    return (small(this.low) >>> 8) * 2 ** 30 + small(this.high)
  }
}

/** The classes of the characters that words are made of, as bits. */
export const numeral = 1
export const hexLetter = 2
export const letter = 4

const asciiClasses = Uint8Array.from({ length: 128 }, (_, code) => {
  const character = String.fromCharCode(code)
  return /\d/.test(character) ? numeral : /[a-f]/.test(character) ? hexLetter : /\w/.test(character) ? letter : 0
})

/** 0 for a space or a mark. Everything beyond ASCII counts as a letter. */
export const characterClass = (code: number): number => (code > 127 ? letter : (asciiClasses[code] ?? 0))
