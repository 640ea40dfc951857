/** Repetition in and between whole assistant messages. */
import { excerpt } from "./arguments.ts"
import { hashText } from "./hash.ts"
import { nearTexts, sketch } from "./similarity.ts"

const leastChars = 16

// A loop, because a pattern anchored at the end takes quadratic time on a long run of marks.
const withoutTrailing = (text: string, marks: string): string => {
  let end = text.length
  while (end > 0 && marks.includes(text.charAt(end - 1))) end--
  return text.slice(0, end)
}

const repeatedSentence = (text: string, times: number): string | undefined => {
  const counts = new Map<string, number>()
  for (const piece of text.split(/(?<=[.!?]) /)) {
    const sentence = withoutTrailing(piece, ".!?")
    if (sentence.length < leastChars) continue
    const count = (counts.get(sentence) ?? 0) + 1
    if (count >= times) return sentence
    counts.set(sentence, count)
  }
  return undefined
}

const repeatedOpening = (text: string, times: number): string | undefined => {
  if (text.length < leastChars * times || text.length > 2000) return undefined
  const copy = (index: number, size: number): string =>
    withoutTrailing(text.slice(index * size, (index + 1) * size), ".:!? ")
  for (let size = leastChars; size <= 500 && size * (times - 1) < text.length; size++) {
    const block = copy(0, size)
    let copies = 1
    while (copies < times && copy(copies, size) === block) copies++
    if (copies >= times && block !== "") return block
  }
  return undefined
}

/** The passage that `strict` finds repeated inside a message whose white space has been collapsed. */
export const repeatedPassage = (text: string, times: number): string | undefined =>
  repeatedSentence(text, times) ?? repeatedOpening(text, times)

export const plainWords = (text: string): ReadonlyArray<string> =>
  text
    .toLowerCase()
    .split(" ")
    .filter((word) => word.length >= 3 && !/[^a-z0-9_-]/.test(word))

/** Words in any script. Scripts without spaces give every pair of neighbouring characters. */
export const anyWords = (text: string): ReadonlyArray<string> =>
  text
    .toLowerCase()
    .split(/[\s!-/:-@[-^`{-~\u3000-\u303f\uff01\uff0c\uff1f]+/)
    .flatMap((word) =>
      /[\u0e00-\u0eff\u3040-\u9fff]/.test(word)
        ? Array.from({ length: word.length - 1 }, (_, index) => word.slice(index, index + 2))
        : word || [],
    )

/** What is kept of a message. */
interface Summary {
  readonly digest: number
  readonly tokens: ReadonlyArray<number>
  readonly streak: number
  readonly excerpt: string
}

export interface Comparison {
  readonly entry: Summary
  /** How many messages are equal, this one included. */
  readonly equal: number
  /** How many messages are alike, this one included, by the measure that finds the most. */
  readonly copies: number
}

export const compareMessage = (
  text: string,
  words: ReadonlyArray<string>,
  earlier: ReadonlyArray<Summary>,
): Comparison => {
  const digest = hashText(text)
  const tokens = sketch(words)
  const last = earlier.at(-1)
  const streak = last && (last.digest === digest || nearTexts(last.tokens, tokens)) ? last.streak + 1 : 1
  const equal = earlier.filter((other) => other.digest === digest).length
  const similar = earlier.filter((other) => other.digest !== digest && nearTexts(other.tokens, tokens)).length
  return {
    entry: { digest, tokens, streak, excerpt: excerpt(text) },
    equal: equal + 1,
    copies: Math.max(equal + 1, streak, similar + 1),
  }
}
