/** Finds the package scripts that checks run, and undoes changes to them while keeping the rest of a package.json. */
import { Glob, Option, Schema } from "effect"

const Fields = Schema.Record(Schema.String, Schema.Unknown)
type Fields = typeof Fields.Type

const parse = (text: string | undefined): Fields | undefined =>
  Option.getOrUndefined(Schema.decodeUnknownOption(Schema.fromJsonString(Fields))(text?.replace(/^\uFEFF/, "")))

const scriptsOf = (manifest: Fields | undefined): Fields =>
  Option.getOrElse(Schema.decodeUnknownOption(Fields)(manifest?.scripts), () => ({}))

const runner = /(?<![\w.-])(npm-run-all2?|run-[sp]|npm|pnpm|yarn|bun|turbo|lerna|node --run)(?:\s+|:)([^;&|()\n]*)/g
const elsewhere =
  /\b(cd|pushd|turbo|lerna|workspaces?)\s|\s(--(prefix|workspaces?|ws|filter|recursive|dir|cwd)|-(ws?|r|C|F))\b/

/** Words of a command that may be the names of scripts, or patterns for them. */
const namesIn = (command: string): ReadonlyArray<string> =>
  [...command.matchAll(/\bnpm:([\w:*.-]+)/g)]
    .flatMap(([, name]) => name ?? [])
    .concat(
      [...command.matchAll(runner)].flatMap(([, program, rest = ""]) => {
        const words = (rest.split(/\s--\s/)[0] ?? "").split(/[\s"'`]+/).filter((word) => /^[^-]/.test(word))
        if (program !== "npm") return words.map((word) => (word === "t" ? "test" : word))
        const run = words.findIndex((word) => word === "run" || word === "run-script")
        if (run >= 0) return words.slice(run + 1)
        if (words.some((word) => /^(t|tst|test|it|cit|install-test|install-ci-test)$/.test(word))) return ["test"]
        return words.filter((word) => word === "start")
      }),
    )

/** The scripts that the commands reach, with the `pre` and `post` scripts of each, whether or not those exist. */
const reached = (commands: ReadonlyArray<string>, scripts: Fields): ReadonlySet<string> => {
  const found = new Set<string>()
  const follow = (command: unknown): void => {
    for (const word of typeof command === "string" ? namesIn(command) : []) {
      const pattern = Glob.make(word)
      for (const name of Object.keys(scripts).filter((name) => name === word || Glob.match(pattern, name))) {
        for (const step of [`pre${name}`, name, `post${name}`].filter((step) => !found.has(step))) {
          found.add(step)
          follow(scripts[step])
        }
      }
    }
  }
  commands.forEach(follow)
  return found
}

export const isManifest = (path: string): boolean => /(^|\/)package\.json$/.test(path)

export const runsScripts = (commands: ReadonlyArray<string>): boolean =>
  commands.some((command) => namesIn(command).length > 0)

/** The commands that run in packages other than the project's own: none, unless a check goes into other folders. */
export const commandsElsewhere = (
  commands: ReadonlyArray<string>,
  ownManifest: string | undefined,
): ReadonlyArray<string> => {
  if (ownManifest === undefined) return commands
  const scripts = scriptsOf(parse(ownManifest))
  const bodies = [...reached(commands, scripts)].map((name) => scripts[name]).filter((body) => typeof body === "string")
  return [...commands, ...bodies].filter((command) => elsewhere.test(command))
}

/** What the file should hold for the checks' scripts to be as they were. Undefined when they are. */
export const repaired = (
  commands: ReadonlyArray<string>,
  before: string,
  after: string | undefined,
): string | undefined => {
  const [old, now] = [parse(before), parse(after)]
  const [oldScripts, newScripts] = [scriptsOf(old), scriptsOf(now)]
  const changed = [...reached(commands, oldScripts)].filter((name) => oldScripts[name] !== newScripts[name])
  if (changed.length === 0) return undefined
  if (now === undefined || after === undefined) return before
  const scripts = { ...newScripts, ...Object.fromEntries(changed.map((name) => [name, oldScripts[name]])) }
  if (JSON.stringify({ ...now, scripts }) === JSON.stringify(old)) return before
  const text = JSON.stringify({ ...now, scripts }, undefined, /^[ \t]+(?=")/m.exec(after)?.[0])
  const start = after.startsWith("\uFEFF") ? "\uFEFF" : ""
  return start + text.replaceAll("\n", after.includes("\r\n") ? "\r\n" : "\n") + after.slice(after.trimEnd().length)
}
