/** A call as `progress` sees it: its identity, its words, and whether it changes something or waits. */
import { excerpt, excerptLength, type Identity, walk } from "./arguments.ts"
import { Digest, hashText, isWordCharacter, mix, small } from "./hash.ts"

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
  /** How long the call says it will wait. */
  readonly sleepMs: number
}

type Role = "old" | "new" | "content" | "command" | "remark" | "wait" | "other"

const rolePatterns: ReadonlyArray<readonly [Role, RegExp]> = [
  ["old", /^old_?(?:str|string|text|content)?$/i],
  ["new", /^new_?(?:str|string|text|content)?$/i],
  ["content", /^(?:contents?|file_?text|patch|diff|new_source)$/i],
  ["command", /^(?:commands?|cmd|keystrokes|script|code|input|chars|)$/i],
  ["remark", /^(?:description|explanation|justification|reason(?:ing)?|thoughts?|scratch_?pad)$/i],
  ["wait", /wait|yield|sleep|delay|duration/i],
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
const waitingTool = /wait|sleep|poll/i
const writingCommand =
  /(?:^|[\s;&|(])(?:(?:sed|perl) -\w{0,4}i|(?:tee|mv|cp|rm|ln|mkdir|touch|chmod|patch|apply_patch|install|kill|pkill) |git (?:apply|checkout|commit|merge|mv|pull|rebase|reset|restore|revert|stash|switch)\b)|(?:^|[^-=<>2&])>>? ?(?!\/dev\/)[\w./~"'$]|\.write(?:_text|File)/
const sleepCommand = /\bsleep[ (](\d{1,6}(?:\.\d{1,3})?)([mh]\b)?/

/** How much of the arguments is searched for words and commands. The identity covers all of them. */
const readChars = 4096
const wordLimit = 400

const collectWords = (text: string, words: Set<number>, numbers: Set<number>): void => {
  let hash = 0
  let letters = false
  for (let index = 0; index <= text.length && words.size < wordLimit; index++) {
    const code = index < text.length ? text.charCodeAt(index) : 32
    if (isWordCharacter(code)) {
      hash = mix(hash, code)
      letters ||= code > 57
    } else if (hash !== 0) {
      words.add(hash >> 2)
      if (!letters) numbers.add(hash >> 2)
      hash = 0
      letters = false
    }
  }
}

const declaredSleep = (command: string): number => {
  const [, amount, unit] = sleepCommand.exec(command) ?? []
  return amount === undefined ? 0 : Number(amount) * (unit === "h" ? 3600 : unit === "m" ? 60 : 1) * 1000
}

/** A wait of unknown length, which only the clock can confirm. */
export const someWait = 1

export const readIntent = (tool: string, args: unknown): Intent => {
  const digest = new Digest()
  const words = new Set<number>()
  const numbers = new Set<number>()
  const found = { old: 0, new: 0, rest: 0, chars: 0, sleepMs: 0, content: false, writes: false, shown: "" }
  const runsCommand = typeof args === "object" && args !== null && ("command" in args || "cmd" in args)
  digest.add(tool)
  walk(args, {
    syntax: (text) => digest.add(text),
    value: (value, key) => {
      const role = roleOf(key)
      // The model's note on a command is no part of what runs.
      if (role === "remark" && runsCommand) return
      const text = String(value)
      digest.add(text)
      const head = text.slice(0, readChars)
      if (found.chars < 2 * readChars) collectWords(head, words, numbers)
      if (found.shown.length <= excerptLength) found.shown += `${found.shown && " "}${text.slice(0, excerptLength + 1)}`
      found.chars += text.length
      if (role === "old" || role === "new") found[role] = mix(found[role], hashText(text)) || 1
      else found.rest = mix(found.rest, hashText(head.slice(0, 256)))
      if (role === "content") found.content = true
      if (role === "wait") found.sleepMs ||= someWait
      if (role === "command" && typeof value === "string") {
        found.writes ||= writingCommand.test(head)
        found.sleepMs = Math.max(found.sleepMs, declaredSleep(head))
      }
    },
  })
  let wording = hashText(tool)
  let shape = wording + 1
  for (const word of words) {
    wording = (wording + word) | 0
    if (!numbers.has(word)) shape = (shape + word) | 0
  }
  const replacing = found.old !== 0 && found.new !== 0
  const replacement = (from: number, to: number): number => small(mix(mix(found.rest, from), to))
  const edits = replacing || found.content || (!runsCommand && editingTool.test(tool))
  return {
    sig: digest.value,
    tokens: [],
    excerpt: excerpt(found.shown),
    chars: found.chars,
    words: [...words],
    wording: small(wording),
    shape: small(shape),
    change: edits ? "edit" : found.writes ? "command" : "none",
    replaces: replacing ? [replacement(found.old, found.new), replacement(found.new, found.old)] : null,
    sleepMs: found.sleepMs || (waitingTool.test(tool) ? someWait : 0),
  }
}
