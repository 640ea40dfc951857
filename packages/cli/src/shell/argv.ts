/** What has to be known about a command line before any command is loaded to parse it. */
import type { Format } from "./Output.ts"

export interface CommandLine {
  readonly args: ReadonlyArray<string>
  /** The top-level command, as typed. */
  readonly name: string | undefined
  readonly format: Format
}

/** The parser takes every word with a leading dash for flags, even the text in `--text "- fix the login"`. */
const attachDashedText = (words: ReadonlyArray<string>): ReadonlyArray<string> => {
  const attached: Array<string> = []
  for (const word of words) {
    const isText = /^-[^=\s]*\s/.test(word) && /^--[\w-]+$/.test(attached.at(-1) ?? "")
    attached.push(isText ? `${attached.pop()}=${word}` : word)
  }
  return attached
}

/** The switches of commands that take an id as a word of its own. */
const besideIds = new Set([
  "--dry-run",
  "--no-follow-up",
  "--global-gate",
  "--material-change",
  "--machines",
  "--patch",
])

/** The parser would take the todo in `--dry-run 1` for the switch's value, and with `--dry-run 0` it would write. */
const closeSwitches = (words: ReadonlyArray<string>): ReadonlyArray<string> =>
  words.map((word, at) => (besideIds.has(word) && /^[01]$/.test(words[at + 1] ?? "") ? `${word}=true` : word))

export const read = (argv: ReadonlyArray<string>): CommandLine => {
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length
  const typed = closeSwitches(attachDashedText(argv.slice(0, end)))
  const words = typed[0] === "help" ? [...typed.slice(1), "--help"] : typed
  const json = words.some((word, at) => word === "--format=json" || (word === "json" && words[at - 1] === "--format"))
  return {
    args: [...words, ...argv.slice(end)],
    name: words.find((word, at) => !word.startsWith("-") && words[at - 1] !== "--format"),
    format: json ? "json" : "text",
  }
}
