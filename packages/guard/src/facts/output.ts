/** Reads a result: what it says once the parts that change on every run are masked. */
import { excerpt } from "./arguments.ts"
import { characterClass, hashText, hexLetter, letter, mix, numeral, small } from "./hash.ts"
import type { Ends } from "./intent.ts"
import { WordSet } from "./words.ts"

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
  /^\W{0,3}(?:(?:command |process |script )?(?:exit(?:ed)?|finished|completed|failed)(?: with)?(?: exit)? ?(?:code|status)|script completed|returncode|no (?:output|content)|wall time|chunk id|original token count|output\W{0,2}$|\w{1,20}(?:>$| completed with no output))/i
const emptyField = /: \((?:none|empty|root)\)$/
const framingChars = 60

const frames = (line: string): boolean => framing.test(line) || emptyField.test(line)

const nothingFound = /^\W{0,3}(?:no|0|nothing|none|null)\b|not found|^\W*$/i

/** Many hosts do not flag a failed command, so its words have to tell. A file's name does not. */
const trouble =
  /(?<!\b0 |\bno |\bx|_)(?:error|fail|fatal|denied|refused|timed out|not found|no such|cannot|can't|invalid)(?!\w{0,4}"?[:=] ?(?:0\b|null|false|\[\])|\w{0,24}(?:\.[a-z]{1,4}\b|\/\w))/i

const verdictChars = 400

const says = (line: string): boolean => /\S/.test(line) && !(line.length <= framingChars && frames(line))

const verdictOf = (lines: ReadonlyArray<string>, hasTrouble: boolean): string => {
  const at = hasTrouble ? lines.findLastIndex((line) => trouble.test(line) && says(line)) : -1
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
  /** Equal for results that differ only in their numbers, unless those measure a part of a whole. */
  readonly outline: number
  /** The sum of those numbers, which grows by one where a result only counts its calls. */
  readonly sum: number
  /** The characters outside the host's framing. */
  readonly chars: number
  /** The last line that speaks of trouble, else the last that says anything. */
  readonly verdict: string
  readonly troubled: boolean
  /** It says more after the trouble, which may then be only a warning. */
  readonly goesOn: boolean
  /** It is empty or says that there is nothing. */
  readonly blank: boolean
  /** It ends with an image that is known by its digest. */
  readonly pictured: boolean
}

/** How many lines do more than echo the call. */
export const ownLines = ({ residues }: Output): number => residues.filter((residue) => residue !== 0).length

/** A longer line is cut after words that the text itself picks, so its pieces are the same wherever a page starts. */
const lineChars = 400
const pieceChars = 1024
const endsPiece = (word: number): boolean => (word & 0xf0) === 0

const idLabel = /(?:(?:\b|_)(?:id|nonce)|I[dD])\\?"?[:=] ?\\?"?$/
const referenceLabel = /(?:\b(?:ref|uid|bid)|[[ ](?:id|index|node)(?==))\\?"?[:=] ?\\?"?$|\s@$/
const picture = /^[[<(](?:image|screenshot)\b.*\b(?:[a-p]{12}|(?=[a-z]*\d)[\da-z]{6,})\b.*[\]>)]$/i
const anyId = 1

/**
 * Whether a word names one run of something: a long hexadecimal value, a temporary file, a labelled id, or the
 * reference to an element of a page.
 */
const isId = (text: string, start: number, end: number, classes: number): boolean => {
  const length = end - start
  if (classes === (numeral | hexLetter) && length > 6)
    return !text.slice(Math.max(0, start - 40), start).includes("[image")
  if (length === 11 && text.startsWith("/tmp", start - 1)) return true
  if (length === 10 && text.startsWith("/tmp.", start - 5)) return true
  if ((classes & numeral) === 0) return false
  const before = text.charCodeAt(start - 1)
  // As in `[12] button` and `Out[12]:`, but not `items[12]` or a list of one number.
  if (before === 91) return text.charCodeAt(end) === 93 && isLabel(text, start, end)
  if (before !== 61 && before !== 34 && before !== 64 && text.charCodeAt(start - 2) !== 58) return false
  const label = text.slice(Math.max(0, start - 10), start)
  return referenceLabel.test(label) || (length >= 6 && idLabel.test(label))
}

const isLabel = (text: string, start: number, end: number): boolean =>
  characterClass(text.charCodeAt(start - 2)) === 0
    ? characterClass(text.charCodeAt(start)) !== numeral || /^\] ?[<:a-z]/i.test(text.slice(end, end + 3))
    : text.startsWith("Out[", start - 4)

/** Whether the number that ends here is part of a whole, as in `40%`, `4/10` or `4 of 10`. */
const measures = (text: string, end: number): boolean => {
  const after = text.charCodeAt(end)
  return after === 37 || after === 47 || (after === 32 && text.startsWith("of ", end + 1))
}

/** What a word of letters and digits adds to a sum: a short name such as `e21` nothing, any other its hash. */
const valueOfName = (text: string, start: number, end: number, word: number): number =>
  characterClass(text.charCodeAt(start + 1)) === numeral && /^[a-z]\d+$/i.test(text.slice(start, end)) ? 0 : word

const uuid = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/y

const startsUuid = (text: string, at: number): boolean => {
  uuid.lastIndex = at
  return uuid.test(text)
}

/** The words of the call whose result is being read. */
const echoed = new WordSet()

interface Line {
  words: number
  marks: number
  residue: number
  /** These two run on from line to line. */
  outline: number
  sum: number
}

/**
 * Hashes one line, or with `long` one piece of it, and gives where it stopped. `line` is reused because this is the
 * guard's hottest loop.
 */
const readLine = (text: string, start: number, end: number, long: boolean, line: Line): number => {
  let words = 0
  let marks = 0
  let residue = 0
  let own = 0
  let echoes = 0
  let previous = 0
  let { outline, sum } = line
  let index = start
  while (index < end) {
    let code = text.charCodeAt(index)
    if (characterClass(code) === 0) {
      if (code > 32) marks = mix(marks, code)
      index++
      continue
    }
    let classes = 0
    let word = 0
    let value = 0
    const wordStart = index
    for (let kind = characterClass(code); kind !== 0; kind = characterClass(code)) {
      word = mix(word, code)
      value = (Math.imul(value, 10) + code - 48) | 0
      classes |= kind
      code = ++index < end ? text.charCodeAt(index) : 32
    }
    if (code === 45 && index - wordStart === 8 && (classes & letter) === 0 && startsUuid(text, wordStart)) {
      index = uuid.lastIndex
      word = anyId
    } else if ((classes & numeral || index - wordStart > 9) && isId(text, wordStart, index, classes)) word = anyId
    // An id with nothing beside it is the answer itself.
    if (word === anyId && wordStart === start && index === end) word = hashText(text.slice(start, end))
    words = mix(words, word)
    if ((classes & numeral) === 0 || measures(text, index)) outline = mix(outline, word)
    else if (word !== anyId) sum = (sum + (classes === numeral ? value : valueOfName(text, wordStart, index, word))) | 0
    if (echoed.has(word >> 2)) echoes++
    else {
      own++
      residue = mix(residue, word)
    }
    if (long && own + echoes > 3 && endsPiece(mix(word, previous))) break
    previous = word
  }
  line.outline = outline
  line.sum = sum
  line.words = words
  line.marks = marks
  // A terminal wraps the echo of a long command, which breaks a word at each end of a line.
  line.residue = own > (echoes >= 8 ? 2 : 0) ? residue : 0
  return index
}

/** Of a longer result only the end is read line by line. One line that holds its hash stands in for the rest. */
const readChars = 256 * 1024

/** A result without the copy of a long command that some hosts print above it. */
const withoutEcho = (output: string, ends: Ends | undefined): string => {
  if (ends === undefined || ends.opening.length < 4 || ends.closing === "") return output
  const start = output.slice(0, 2 * framingChars).indexOf(ends.opening)
  if (start < 0) return output
  // Escapes make the copy longer than the command, and white space at its end may be missing.
  const closing = output.indexOf(ends.closing, start + ends.length - ends.closing.length - 4)
  if (closing < 0 || closing > start + 2 * ends.length) return output
  return output.slice(output.indexOf("\n", closing) + 1 || output.length)
}

export const readOutput = (whole: string, callWords: ReadonlyArray<number>, ends?: Ends): Output => {
  const output = withoutEcho(whole, ends)
  const unread = Math.max(0, output.length - readChars)
  const head = unread > 0 ? `h${hashText(output.slice(0, unread))}\n` : ""
  const text = head + output.slice(unread).replace(volatileNumber, "~")
  echoed.clear()
  for (const word of callWords) echoed.add(word)
  const lines: Array<number> = []
  const residues: Array<number> = []
  const line: Line = { words: 0, marks: 0, residue: 0, outline: 0, sum: 0 }
  let digest = 0
  let residueDigest = 0
  let chars = 0
  for (let start = 0, newline = -1, long = false; start < text.length;) {
    if (newline < start) {
      newline = (text.indexOf("\n", start) + 1 || text.length + 1) - 1
      long = newline - start > lineChars
    }
    let end = Math.min(newline, start + pieceChars)
    // Hosts frame an output at its ends.
    const atEdge = start < 3 * framingChars || text.length - start < 2 * framingChars
    if (long || !(atEdge && end - start <= framingChars && frames(text.slice(start, end)))) {
      end = Math.min(newline, readLine(text, start, end, long, line))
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
  const hasTrouble = trouble.test(tail)
  const verdict = verdictOf(lastLines, hasTrouble)
  const troubled = hasTrouble && trouble.test(verdict)
  return {
    digest: small(digest),
    lines,
    residues,
    residueDigest: residueDigest === 0 ? small(digest) : small(~residueDigest),
    outline: small(line.outline),
    sum: line.sum,
    chars,
    verdict,
    troubled,
    goesOn: troubled && !trouble.test(lastLines.findLast(says) ?? ""),
    blank: lines.length <= 1 && nothingFound.test(verdict),
    pictured: lines.length < 4 && picture.test(verdict),
  }
}
