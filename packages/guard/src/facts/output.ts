/** Reads a result: what it says once the parts that change on every run are masked. */
import { excerpt } from "./arguments.ts"
import { isWordCharacter, mix, small } from "./hash.ts"

/** Clock times, dates, durations, addresses, and ids that are long or labelled. Counts and percentages stay. */
const volatile = new RegExp(
  [
    String.raw`\d\d:\d\d:\d\d(?:[.,]\d{1,9})?`,
    String.raw`\b\d{4}[-/]\d\d[-/]\d\d`,
    String.raw`\b1[7-9]\d{8}(?:\d{3}|\.\d{1,9})?\b`,
    String.raw`\b\d{1,9}(?:\.\d{1,9})? ?(?:[nuµm]?s|secs?|seconds?|mins?|minutes?)\b`,
    String.raw`\b\d{1,3}[hm] ?\d[\d.]{0,8}[ms]\b`,
    String.raw`\b0x[\da-f]{6,16}\b`,
    String.raw`\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b`,
    String.raw`\b(?=[a-f]{0,12}\d)(?=\d{0,12}[a-f])[\da-f]{7,64}\b`,
    String.raw`(?:pid|PID|PGID|[pP]rocess)\W{1,3}\d{1,8}`,
    String.raw`(?:[ _"]id|I[dD])"?[:=] ?"?[\w-]{6,64}`,
    String.raw`(?:_ms|Ms|[dD]uration|[eE]lapsed)"?[:=] ?[\d.]{1,20}`,
    String.raw`/tmp/tmp[\w.]{6,12}`,
  ].join("|"),
  "g",
)

/** What hosts wrap around any output: an exit status, a timing, an empty tag, a note that nothing was printed. */
const framing =
  /^\W{0,3}(?:(?:command |process )?(?:exit(?:ed)?|finished|completed|failed)(?: with)?(?: exit)? ?(?:code|status)|returncode|no (?:output|content)|\w{1,20} completed with no output|wall time|chunk|original token count|output\W{0,2}$|\w{1,20}>$)/i
const framingChars = 60

const nothingFound = /^\W{0,3}(?:no|0|nothing|none|null)\b|not found|^\W*$/i

/** Many hosts do not flag a failed command, so its words have to tell. */
const trouble = /(?<!\b0 |\bno )(?:error|fail|fatal|denied|refused|timed out|not found|no such|cannot|can't|invalid)/i

const verdictChars = 600

const verdictOf = (output: string): string => {
  const lines = output.slice(-verdictChars).split("\n")
  const says = (line: string): boolean => /\S/.test(line) && !(line.length <= framingChars && framing.test(line))
  return excerpt(lines.findLast((line) => trouble.test(line) && says(line)) ?? lines.findLast(says) ?? "")
}

export interface Output {
  /** Equal for results that say the same. */
  readonly digest: number
  /** A hash of each line. */
  readonly lines: ReadonlyArray<number>
  /** The same lines without the words of the call. Lines that had no other words are left out. */
  readonly residues: ReadonlyArray<number>
  readonly residueDigest: number
  /** The characters outside the host's framing. */
  readonly chars: number
  /** The last line that speaks of trouble, else the last that says anything. */
  readonly verdict: string
  readonly troubled: boolean
  /** It is empty or says that there is nothing. */
  readonly blank: boolean
}

/** Longer lines are cut, so that a change in one place does not make all of a minified file new. */
const lineChars = 1024

export const readOutput = (output: string, callWords: ReadonlyArray<number>): Output => {
  const text = output.replace(volatile, "~")
  const echoed = new Set(callWords)
  const lines: Array<number> = []
  const residues: Array<number> = []
  let digest = 0
  let residueDigest = 0
  let chars = 0

  for (let start = 0, newline = -1; start < text.length;) {
    if (newline < start) newline = (text.indexOf("\n", start) + 1 || text.length + 1) - 1
    const end = Math.min(newline, start + lineChars)
    let line = 0
    let residue = 0
    let word = 0
    let ownWords = 0
    let echoedWords = 0
    for (let index = start; index <= end; index++) {
      const code = index < end ? text.charCodeAt(index) : 32
      if (isWordCharacter(code)) {
        word = mix(word, code)
        continue
      }
      if (word !== 0) {
        line = mix(line, word)
        if (echoed.has(word >> 2)) echoedWords++
        else {
          ownWords++
          residue = mix(residue, word)
        }
        word = 0
      }
      if (code > 32) line = mix(line, code)
    }
    // Hosts frame an output at its ends.
    const atEdge = start < 4 * framingChars || text.length - start < 2 * framingChars
    if (line !== 0 && !(atEdge && end - start <= framingChars && framing.test(text.slice(start, end)))) {
      lines.push(small(line))
      digest = mix(digest, line)
      chars += end - start
      // A terminal wraps the echo of a long command, which breaks a word at each end of a line.
      if (ownWords > (echoedWords >= 8 ? 2 : 0)) {
        residues.push(small(~residue))
        residueDigest = mix(residueDigest, residue)
      }
    }
    start = end === newline ? end + 1 : end
  }
  const verdict = verdictOf(output)
  return {
    digest: small(digest),
    lines,
    residues,
    residueDigest: small(~residueDigest),
    chars,
    verdict,
    troubled: trouble.test(verdict),
    blank: lines.length <= 1 && nothingFound.test(verdict),
  }
}
