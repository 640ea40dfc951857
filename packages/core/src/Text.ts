/** Text that comes from users, agents and their commands, made safe to store and to show. */
import { Effect } from "effect"
import { InvalidInput } from "./Errors.ts"

/* oxlint-disable no-control-regex -- these patterns exist to find control characters */
const escapeSequences = /\u001b(?:\[[0-?]*[ -/]*[@-~]|\][^\u0007\u001b\n]{0,2048}(?:\u0007|\u001b\\))/g
const controls = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g
/* oxlint-enable no-control-regex */

/** Without escape sequences, control characters and direction overrides, so that it cannot drive a terminal. */
export const printable = (text: string): string => text.replace(escapeSequences, "").replace(controls, "")

/** Printable, on one line, and at most `width` characters. */
export const oneLine = (text: string, width = 120): string => {
  const line = printable(text.slice(0, width * 8))
    .replace(/\s+/g, " ")
    .trim()
  return line.length <= width ? line : `${line.slice(0, width - 1).toWellFormed()}…`
}

/** The last `length` characters, where a command's verdict usually is. */
export const tail = (text: string, length: number): string =>
  text.length <= length ? text : `…${text.slice(1 - length).toWellFormed()}`

/** A variable in capitals whose name says that its value is secret, whatever that looks like. */
const secretVariable = new RegExp(
  [
    String.raw`(?<!\w)((?:[A-Z][A-Z\d_]{0,60}_(?:PASS|PWD?|KEY|AUTH|SALT|PAT|DSN)|PASS(?==)`,
    String.raw`|[A-Z\d_]{0,60}(?:PASSWORD|PASSWD|PASSPHRASE|SECRET|SECRET_KEY_BASE|TOKEN|APIKEY|CREDENTIALS?))`,
    // After a colon there may be a sentence about the variable, in place of its value.
    String.raw`(?:_?\d{1,3})?["']?(?:=| = |: (?=["']|\S{0,200}\d|\S{1,200}$)))`,
    // A reference to a value, a count and a switch are no secrets.
    String.raw`(?!["']?(?:\[redacted|\$[{(A-Z])|=|process\.|os\.|(?:\d{1,3}|true|false)(?![^\s,;]))`,
    String.raw`(?:"[^"\n]{1,4000}"|'[^'\n]{1,4000}'|["']?[^\s"']+)`,
  ].join(""),
  "gm",
)

const secrets: ReadonlyArray<readonly [RegExp, string]> = [
  [/-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|$)/g, "[redacted]"],
  [/(:\/\/[^\s:/@]{0,200}:)[^\s/]{1,500}@/g, "$1[redacted]@"],
  [/\b(Bearer|Basic) (?=[a-z]{0,40}[^a-z\s.,])[\w.~+/=-]{12,}/g, "$1 [redacted]"],
  [
    /\b(?:sk|pk|rk)[-_][\w-]{16,}|\b(?:gh[pousr]|github_pat|npm|hf|loopx_(?:owner|agent))_\w{20,}|\b(?:xox[a-z]|glpat)-[\w-]{10,}/g,
    "[redacted]",
  ],
  [/\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bAIza[\w-]{30,}|\beyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]{8,}/g, "[redacted]"],
  [/(hooks\.slack\.com\/services\/)\S+/g, "$1[redacted]"],
  [
    /((?:secret|password|passwd|token|api[_-]?key|(?:access|secret|private)[_-]?key)["']?(?:=| ?[:=] ?["']|: (?=[^\s"']{0,40}\d))["']?)(?!\[redacted)[^\s"',;&]{6,}/gi,
    "$1[redacted]",
  ],
  [secretVariable, "$1[redacted]"],
  [
    /((?:secret[_-]?key[_-]?base|[a-z\d][_-]pass|passphrase|(?:signing|encryption|master)[_-]?key)["']?(?:=| ?[:=] ?["']|: (?=[^\s"']{0,40}\d))["']?)(?!\[redacted)[^\s"',;&]{6,}/gi,
    "$1[redacted]",
  ],
]

/** Whether a variable or a field of this name holds a credential. */
export const namesSecret = (name: string): boolean =>
  /(?:secret|password|passwd|passphrase|^authorization|(?:api|access|secret|private)[_-]?key(?:[_-]?base)?)$/i.test(
    name,
  ) ||
  /(?:^|_)(?:access_|auth_|refresh_)token$|^token$/.test(name) ||
  /^[A-Z\d_]*(?:_(?:PASS|PWD|KEY|SALT|PAT|DSN)|TOKEN|CREDENTIALS?)$/.test(name)

/** With credentials of the common shapes masked. It works by pattern, so an unusual secret can slip through. */
export const redact = (text: string): string =>
  secrets.reduce((masked, [pattern, replacement]) => masked.replace(pattern, replacement), text)

/** The encoding of a file's bytes, by its byte order mark or by where its zero bytes fall. */
export const encodingOf = (bytes: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" => {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le"
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be"
  if (bytes.length >= 2 && bytes[0] !== 0 && bytes[1] === 0) return "utf-16le"
  if (bytes.length >= 2 && bytes[0] === 0 && bytes[1] !== 0) return "utf-16be"
  return "utf-8"
}

/** A file's text, from UTF-8 or UTF-16, without its byte order mark and with `\n` line ends. */
export const decode = (bytes: Uint8Array, name: string): Effect.Effect<string, InvalidInput> =>
  Effect.try({
    try: () => new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n"),
    catch: () =>
      new InvalidInput({
        code: "unknown_encoding",
        problem: `${name} is not UTF-8 or UTF-16 text.`,
        hint: "Save it as UTF-8 and try again.",
      }),
  })

/** One word for a POSIX shell, whatever it holds. */
export const shellQuote = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`
