/** Reads a result: what it says once the parts that change on every run are masked. */
import { excerpt } from "./arguments.ts"
import { characterClass, hashText, hexLetter, letter, mix, numeral, small } from "./hash.ts"

/**
 * Volatile values that begin with a digit. Counts and percentages stay, because they show progress. The shared first
 * digit lets the search skip most of a text quickly.
 */
const volatileNumber = new RegExp(
  String.raw`\b\d(?:${[
    String.raw`\d?:\d\d:\d\d(?:[.,]\d{1,9})?`,
    String.raw`\d{3}[-/]\d\d[-/]\d\d(?:T[\d:._-]{5,18})?`,
    String.raw`(?<=2)0\d{6}[T_-]\d{6}`,
    String.raw`(?<=1)[7-9]\d{8}(?:\d{3}|\.\d{1,9})?\b`,
    String.raw`\d{0,8}(?=[ .hmnuµs])(?:[hm] ?\d{1,2}){0,2}(?:\.\d{1,9})? ?(?:[nuµm]?s|secs?|seconds?|mins?|minutes?)\b`,
    String.raw`x[\da-f]{6,16}\b`,
    String.raw`(?<=(?:pid|PID|PGID|rocess|_ms|Ms|uration|lapsed|ttempt|_tokens)\W{1,3}\d)[\d.]{0,20}`,
    // A port that the system chose, and a rank in a list.
    String.raw`(?<=(?:\.\d{1,3}|localhost):[3-6])\d{4}\b`,
    String.raw`(?<=^\d)\d?(?=\. )`,
  ].join("|")})`,
  "gm",
)

/** What hosts wrap around any output: an exit status, a timing, an empty tag, a note that nothing was printed. */
const framing =
  /^\W{0,3}(?:(?:command |process )?(?:exit(?:ed)?|finished|completed|failed)(?: with)?(?: exit)? ?(?:code|status)|returncode|no (?:output|content)|\w{1,20} completed with no output|wall time|chunk id|original token count|output\W{0,2}$|\w{1,20}>$)/i
const framingChars = 60

const nothingFound = /^\W{0,3}(?:no|0|nothing|none|null)\b|not found|^\W*$/i

/** Many hosts do not flag a failed command, so its words have to tell. */
const trouble =
  /(?<!\b0 |\bno |\bx|_)(?:error|fail|fatal|denied|refused|timed out|not found|no such|cannot|can't|invalid)(?!\w{0,4}"?[:=] ?(?:0\b|null|false|\[\]))/i

const verdictChars = 400

const says = (line: string): boolean => /\S/.test(line) && !(line.length <= framingChars && framing.test(line))

const verdictOf = (tail: string, lines: ReadonlyArray<string>): string => {
  const at = trouble.test(tail) ? lines.findLastIndex((line) => trouble.test(line) && says(line)) : -1
  const complaint = lines[at]
  if (complaint === undefined) return excerpt(lines.findLast(says) ?? "")
  // A bare "Error:" is only the heading of what follows.
  return excerpt(complaint.trimEnd().endsWith(":") ? lines.slice(at, at + 2).join(" ") : complaint)
}

export interface Output {
  /** Equal for results that have the same lines, in any order. */
  readonly digest: number
  /** A hash of the words of each line. */
  readonly lines: ReadonlyArray<number>
  /** For each line, the same without the words of the call, or 0 where the line only echoes the call. */
  readonly residues: ReadonlyArray<number>
  readonly residueDigest: number
  /** The characters outside the host's framing. */
  readonly chars: number
  /** The last line that speaks of trouble, else the last that says anything. */
  readonly verdict: string
  readonly troubled: boolean
  /** It says more after the trouble, which may then be only a warning. */
  readonly goesOn: boolean
  /** It is empty or says that there is nothing. */
  readonly blank: boolean
}

/** Longer lines are cut, so that a change in one place does not make all of a minified file new. */
const lineChars = 1024
const idLabel = /(?:\b|_)id"?[:=] ?"?$|I[dD]"?[:=] ?"?$/
const anyId = 1

/** Whether a word names one run of something: a long hexadecimal value, a temporary file, or a labelled id. */
const isId = (text: string, start: number, end: number, classes: number): boolean => {
  if (end - start < 6) return false
  if (classes === (numeral | hexLetter) && end - start > 6) return true
  if (end - start === 11 && text.startsWith("/tmp", start - 1)) return true
  if (end - start === 10 && text.startsWith("/tmp.", start - 5)) return true
  const labelled =
    text.charCodeAt(start - 1) === 61 || text.charCodeAt(start - 2) === 58 || text.charCodeAt(start - 3) === 58
  return labelled && (classes & numeral) !== 0 && idLabel.test(text.slice(Math.max(0, start - 8), start))
}

const uuid = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/y

interface Line {
  words: number
  marks: number
  residue: number
}

/** Hashes one line into `line`, which is reused because this is the guard's hottest loop. */
const readLine = (text: string, start: number, end: number, echoed: ReadonlySet<number>, line: Line): void => {
  let words = 0
  let marks = 0
  let residue = 0
  let own = 0
  let echoes = 0
  for (let index = start; index < end;) {
    let code = text.charCodeAt(index)
    let classes = 0
    let word = 0
    const wordStart = index
    for (let kind = characterClass(code); kind !== 0; kind = characterClass(code)) {
      word = mix(word, code)
      classes |= kind
      code = ++index < end ? text.charCodeAt(index) : 32
    }
    if (classes === 0) {
      if (code > 32) marks = mix(marks, code)
      index++
      continue
    }
    uuid.lastIndex = wordStart
    if (code === 45 && index - wordStart === 8 && (classes & letter) === 0 && uuid.test(text)) {
      index = uuid.lastIndex
      word = anyId
    } else if (isId(text, wordStart, index, classes)) word = anyId
    // An id with nothing beside it is the answer itself.
    if (word === anyId && wordStart === start && index === end) word = hashText(text.slice(start, end))
    words = mix(words, word)
    if (echoed.has(word >> 2)) echoes++
    else {
      own++
      residue = mix(residue, word)
    }
  }
  line.words = words
  line.marks = marks
  // A terminal wraps the echo of a long command, which breaks a word at each end of a line.
  line.residue = own > (echoes >= 8 ? 2 : 0) ? residue : 0
}

/** Of a longer result only the end is read line by line. One line that holds its hash stands in for the rest. */
const readChars = 256 * 1024

export const readOutput = (output: string, callWords: ReadonlyArray<number>): Output => {
  const unread = Math.max(0, output.length - readChars)
  const head = unread > 0 ? `h${hashText(output.slice(0, unread))}\n` : ""
  const text = head + output.slice(unread).replace(volatileNumber, "~")
  const echoed = new Set(callWords)
  const lines: Array<number> = []
  const residues: Array<number> = []
  const line: Line = { words: 0, marks: 0, residue: 0 }
  let digest = 0
  let residueDigest = 0
  let chars = 0
  for (let start = 0, newline = -1; start < text.length;) {
    if (newline < start) newline = (text.indexOf("\n", start) + 1 || text.length + 1) - 1
    const end = Math.min(newline, start + lineChars)
    // Hosts frame an output at its ends.
    const atEdge = start < 3 * framingChars || text.length - start < 2 * framingChars
    if (!(atEdge && end - start <= framingChars && framing.test(text.slice(start, end)))) {
      readLine(text, start, end, echoed, line)
      if (line.words !== 0 || line.marks !== 0) {
        digest = (digest + mix(mix(7, line.words), line.marks)) | 0
        chars += end - start
      }
      if (line.words !== 0) {
        lines.push(small(line.words))
        residues.push(small(line.residue))
        if (line.residue !== 0) residueDigest = mix(residueDigest, line.residue)
      }
    }
    start = end === newline ? end + 1 : end
  }
  const tail = output.slice(-verdictChars)
  const lastLines = tail.split("\n")
  const verdict = verdictOf(tail, lastLines)
  const troubled = trouble.test(verdict)
  return {
    digest: small(digest),
    lines,
    residues,
    residueDigest: residueDigest === 0 ? small(digest) : small(~residueDigest),
    chars,
    verdict,
    troubled,
    goesOn: troubled && !trouble.test(lastLines.findLast(says) ?? ""),
    blank: lines.length <= 1 && nothingFound.test(verdict),
  }
}
