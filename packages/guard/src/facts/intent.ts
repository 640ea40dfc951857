/** A call as `progress` sees it: its identity, its words, and whether it changes something or waits. */
import { excerpt, excerptLength, type Identity, walk } from "./arguments.ts"
import { characterClass, Digest, hashText, mix, numeral, small } from "./hash.ts"
import { readWaiting, type Waiting } from "./waiting.ts"
import { wordLimit, WordSet } from "./words.ts"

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
  /** It holds nothing but a note of the model's, such as a thought or its list of things to do. */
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
  const cached = roles.get(key)
  if (cached !== undefined) return cached
  const role = rolePatterns.find(([, pattern]) => pattern.test(key))?.[0] ?? "other"
  if (roles.size < 256 && key.length < 32) roles.set(key, role)
  return role
}

const editingTool = /edit|write(?!_stdin)|patch|replace|insert|create|update|delete|remove|move/i
const planningTool = /todo_?(?:write|list)|write_?todos|update_plan/i
const searching = /search|grep|find|glob|query|lookup|\brg\b/i
const reading = /read|view|open|fetch|s(?:nap|creen)shot|\b(?:cat|sed|head|tail|nl|ls)\b/i
const writingCommand =
  /\b(?<![^\s;&|(])(?:(?:sed|perl) -\w{0,4}i|(?:tee|mv|cp|rm|ln|mkdir|touch|chmod|patch|apply_patch|install|kill|pkill) |git (?:apply|checkout|commit|merge|mv|pull|rebase|reset|restore|revert|stash|switch)\b)/
const redirection = /(?:^|[^-=<>2&])>>? ?(?!\/dev\/)[\w./~"'$]/
const writingScript = /\.(?:write(?:_text|File)|apply_patch)/
const writes = (command: string): boolean =>
  (command.includes(">") && redirection.test(command)) ||
  writingCommand.test(command) ||
  (command.includes(".") && writingScript.test(command))
const slicing = /\b(?:sed -n|head -|tail -|awk .NR|dd )|(?:offset|start)=/

/** How much of the arguments is searched for words and commands. The identity covers all of them. */
const readChars = 4096

/** The distinct words of a call, and the sums of their hashes: of all, and of those that are no numbers. */
interface Words {
  readonly list: Array<number>
  wording: number
  shape: number
}
const known = new WordSet()

/** Adds each word of the text to `words`. Numbers are words such as `200`, `200p` or `@e2`. */
const collectWords = (text: string, words: Words, isReference: boolean): void => {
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
      const word = hash >> 2
      if (known.add(word)) {
        const numbered = (isReference || before === 64) && (classes & numeral) !== 0
        words.wording = (words.wording + word) | 0
        if (!numbered && classes !== numeral && allButLast !== numeral) words.shape = (words.shape + word) | 0
        if (words.list.push(word) === wordLimit) return
      }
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
  const words: Words = { list: [], wording: 0, shape: 1 }
  known.clear()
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
  const base = chars > readChars || words.list.length === wordLimit ? digest.value | 0 : hashText(tool)
  const replacement = (from: number, to: number): number => small(mix(mix(hashes.rest, from), to))
  const edits = hashes.new !== 0 || hasContent || (!runsCommand && editingTool.test(tool))
  const opening = `${tool} ${command.slice(0, excerptLength)}`
  const change = edits ? "edit" : writes(command) ? "command" : "none"
  const looks = searching.test(opening) ? "search" : reading.test(opening) ? "read" : "no"
  const action = change === "none" && looks === "no" ? `${tool} ${shown.slice(0, 2 * endChars)}` : ""
  return {
    sig: digest.value,
    tokens: [],
    excerpt: excerpt(shown),
    chars,
    words: words.list,
    wording: small((base + words.wording) | 0),
    shape: small((base + words.shape) | 0),
    change,
    replaces:
      hashes.old && hashes.new ? [replacement(hashes.old, hashes.new), replacement(hashes.new, hashes.old)] : null,
    looks,
    remark: edits ? planningTool.test(tool) : chars > 0 && chars === remarkChars,
    waiting: readWaiting(tool, command, action, mayWait),
    shell: command !== "",
    pages: hasOffset || (looks === "read" && slicing.test(opening)),
    refers: refers || shown.includes(" @"),
    ends,
  }
}
