/** Compares texts line by line, without regard to order or layout, so that moved and reindented lines are no change. */
import type { FileChange } from "./Roles.ts"

/** Longer lines are generated, and would only slow the patterns down. */
const longestLine = 500

export const linesOf = (text = ""): ReadonlyArray<string> =>
  text
    .split("\n")
    .map((line) => line.trim().slice(0, longestLine))
    .filter((line) => line !== "")

/** Rust's attributes, C's directives and Go's build tags only look like comments. */
const comment = /^(\/\/(?!go:build|\s*\+build)|#(?![[!]|\s*(if|include|define))|--\s|;;)/

/** The lines that are not comments. Only a comment that begins its line is recognised. */
export const codeOf = (text = ""): ReadonlyArray<string> => {
  let inBlock = false
  return linesOf(text).filter((line) => {
    if (!inBlock && !line.startsWith("/*")) return !comment.test(line)
    inBlock = !line.includes("*/")
    return false
  })
}

/** The items of `all` that are left once each item of `taken` has cancelled one equal to it. */
export const without = (all: ReadonlyArray<string>, taken: ReadonlyArray<string>): ReadonlyArray<string> => {
  const counts = new Map<string, number>()
  for (const item of taken) counts.set(item, (counts.get(item) ?? 0) + 1)
  return all.filter((item) => {
    const left = counts.get(item) ?? 0
    counts.set(item, left - 1)
    return left <= 0
  })
}

export const addedCode = ({ before, after }: FileChange): ReadonlyArray<string> =>
  without(codeOf(after), codeOf(before))

export const removedCode = ({ before, after }: FileChange): ReadonlyArray<string> =>
  without(codeOf(before), codeOf(after))

export const countOf = (lines: ReadonlyArray<string>, pattern: RegExp): number =>
  lines.filter((line) => pattern.test(line)).length
