/** A call as `progress` sees it: its identity, its words, and whether it changes something or waits. */
import { excerpt, excerptLength, type Identity, walk } from "./arguments.ts"
import { characterClass, Digest, hashText, mix, numeral, small } from "./hash.ts"
import { readWaiting, type Waiting } from "./waiting.ts"

/** The two ends of a long command, by which its echo is found in a result. */
export interface Ends {
  readonly opening: string
  readonly closing: string
  readonly length: number
}

export interface Intent extends Identity {
  /** The words of the arguments, so that a result which only echoes them is not taken for news. */
  readonly words: ReadonlyArray<number>
  /** Equal for calls that use the same words, in any order and any number of times. */
  readonly wording: number
  /** Like `wording`, without the numbers. */
  readonly shape: number
  /** An `edit` does nothing but change something. A `command` changes something and may report too. */
  readonly change: "none" | "edit" | "command"
  /** For a replacement: what it does, and what would undo it. They are equal when it does nothing. */
  readonly replaces: readonly [number, number] | null
  readonly looks: "no" | "search" | "read"
  /** It holds nothing but a note of the model's, as a call to a `think` tool does. */
  readonly remark: boolean
  readonly waiting: Waiting
  // A state that an older version saved lacks the rest.
  /** It runs a command or a script. */
  readonly shell?: boolean
  /** It reads from an offset. */
  readonly pages?: boolean
  /** It names an element by a reference, which a page may number afresh. */
  readonly refers?: boolean
  readonly ends?: Ends | undefined
}

type Role = "old" | "new" | "content" | "command" | "remark" | "wait" | "offset" | "reference" | "other"

const rolePatterns: ReadonlyArray<readonly [Role, RegExp]> = [
  ["old", /^old_?(?:str|string|text|content)?$/i],
  ["new", /^new_?(?:str|string|text|content)?$/i],
  ["content", /^(?:contents?|file_?text|patch|diff|new_source)$/i],
  ["command", /^(?:commands?|cmd|keystrokes|script|code|input|chars|)$/i],
  ["remark", /^(?:description|explanation|justification|reason(?:ing)?|thoughts?|scratch_?pad)$/i],
  ["wait", /wait|yield|sleep|delay|duration/i],
  ["offset", /offset|^start|^from|^skip|range$|^page$|cursor/i],
  ["reference", /^(?:ref|uid|bid|index|(?:element|node)_?(?:id|ref|index)?|target)$/i],
]
const roles = new Map<string, Role>()
const roleOf = (key: string): Role => {
  const known = roles.get(key)
  if (known !== undefined) return known
  const role = rolePatterns.find(([, pattern]) => pattern.test(key))?.[0] ?? "other"
  if (roles.size < 256 && key.length < 32) roles.set(key, role)
  return role
}

const editingTool = /edit|write(?!_stdin)|patch|replace|insert|create|update|delete|remove|move/i
const searching = /search|grep|find|glob|query|lookup|\brg\b/i
const reading = /read|view|open|fetch|s(?:nap|creen)shot|\b(?:cat|sed|head|tail|nl|ls)\b/i
const writingCommand =
  /(?:^|[\s;&|(])(?:(?:sed|perl) -\w{0,4}i|(?:tee|mv|cp|rm|ln|mkdir|touch|chmod|patch|apply_patch|install|kill|pkill) |git (?:apply|checkout|commit|merge|mv|pull|rebase|reset|restore|revert|stash|switch)\b)|(?:^|[^-=<>2&])>>? ?(?!\/dev\/)[\w./~"'$]|\.(?:write(?:_text|File)|apply_patch)/
const slicing = /\b(?:sed -n|head -|tail -|awk .NR|dd )|(?:offset|start)=/

/** How much of the arguments is searched for words and commands. The identity covers all of them. */
const readChars = 4096
const wordLimit = 256

/** Adds each word of the text to `words`, with whether it is a number, such as `200`, `200p` or `@e2`. */
const collectWords = (text: string, words: Map<number, boolean>, isReference: boolean): void => {
  let hash = 0
  let classes = 0
  let allButLast = 0
  let before = 0
  for (let index = 0; index <= text.length; index++) {
    const code = index < text.length ? text.charCodeAt(index) : 32
    const kind = characterClass(code)
    if (kind !== 0) {
      hash = mix(hash, code)
      allButLast = classes
      classes |= kind
      continue
    }
    if (classes !== 0) {
      if (words.size === wordLimit) return
      const numbered = (isReference || before === 64) && (classes & numeral) !== 0
      words.set(hash >> 2, numbered || classes === numeral || allButLast === numeral)
      hash = 0
      classes = 0
    }
    before = code
  }
}

const endChars = 24
/** Quotes and line breaks are left out, since a host may escape them. */
const plainStart = /^[^\n"'\\]*/
const plainEnd = /([^\n"'\\]*)[\s"'\\]*$/

const endsOf = (command: string): Ends => ({
  opening: excerpt(plainStart.exec(command.slice(0, endChars))?.[0] ?? ""),
  closing: excerpt(plainEnd.exec(command.slice(-endChars))?.[1] ?? ""),
  length: command.length,
})

export const readIntent = (tool: string, args: unknown): Intent => {
  const digest = new Digest()
  const words = new Map<number, boolean>()
  const hashes = { old: 0, new: 0, rest: 0 }
  const runsCommand = typeof args === "object" && args !== null && ("command" in args || "cmd" in args)
  let chars = 0
  let shown = ""
  let command = ""
  let hasContent = false
  let mayWait = false
  let hasOffset = false
  let refers = false
  let ends: Ends | undefined
  let remarkChars = 0
  digest.add(tool)
  walk(args, {
    syntax: (text) => digest.add(text),
    value: (value, key) => {
      const role = roleOf(key)
      // The model's note on a command is no part of what runs.
      if (role === "remark" && runsCommand) return
      const text = String(value)
      const head = text.slice(0, readChars)
      digest.add(text)
      if (chars < 2 * readChars) collectWords(head, words, role === "reference")
      chars += text.length
      if (role === "remark") remarkChars += text.length
      else if (role === "offset") hasOffset = true
      else if (role === "reference") refers = true
      else if (role === "command" && text.length > excerptLength) ends = endsOf(text)
      if (shown.length <= excerptLength && typeof value === "string")
        shown += `${shown && " "}${text.slice(0, role === "command" ? excerptLength + 1 : excerptLength / 2)}`
      if (role === "old" || role === "new") hashes[role] = mix(hashes[role], hashText(text)) || 1
      else if (role === "command" && command.length < readChars) command += `${head}\n`
      else if (role === "content") hasContent = true
      else if (role === "wait") mayWait = true
      else hashes.rest = mix(hashes.rest, hashText(text.slice(0, 256)))
    },
  })
  // Where not all words were read, two calls are alike only if they are equal.
  let wording = chars > readChars || words.size === wordLimit ? digest.value | 0 : hashText(tool)
  let shape = wording + 1
  words.forEach((isNumber, word) => {
    wording = (wording + word) | 0
    if (!isNumber) shape = (shape + word) | 0
  })
  const replacement = (from: number, to: number): number => small(mix(mix(hashes.rest, from), to))
  const edits = hashes.new !== 0 || hasContent || (!runsCommand && editingTool.test(tool))
  const opening = `${tool} ${command.slice(0, excerptLength)}`
  const change = edits ? "edit" : writingCommand.test(command) ? "command" : "none"
  const looks = searching.test(opening) ? "search" : reading.test(opening) ? "read" : "no"
  const action = change === "none" && looks === "no" ? `${tool} ${shown.slice(0, 2 * endChars)}` : ""
  return {
    sig: digest.value,
    tokens: [],
    excerpt: excerpt(shown),
    chars,
    words: [...words.keys()],
    wording: small(wording),
    shape: small(shape),
    change,
    replaces:
      hashes.old && hashes.new ? [replacement(hashes.old, hashes.new), replacement(hashes.new, hashes.old)] : null,
    looks,
    remark: chars > 0 && chars === remarkChars,
    waiting: readWaiting(tool, command, action, mayWait),
    shell: command !== "",
    pages: hasOffset || (looks === "read" && slicing.test(opening)),
    refers: refers || shown.includes(" @"),
    ends,
  }
}
