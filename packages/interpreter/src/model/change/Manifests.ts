/** Reads a project's manifests for two things: the dependencies that they name, and their settings for tests. */
import { posix } from "node:path"
import { Option, Schema } from "effect"
import { codeOf } from "./Lines.ts"
import type { FileChange } from "./Roles.ts"

const Fields = Schema.Record(Schema.String, Schema.Unknown)
type Fields = typeof Fields.Type

const fieldsOf = (value: unknown): Fields => Option.getOrElse(Schema.decodeUnknownOption(Fields)(value), () => ({}))

const json = (text: string): Fields =>
  Option.getOrElse(Schema.decodeUnknownOption(Schema.fromJsonString(Fields))(text.replace(/^\uFEFF/, "")), () => ({}))

const matches = (text: string, pattern: RegExp): ReadonlyArray<string> =>
  [...text.matchAll(pattern)].flatMap(([, name]) => name ?? [])

/** The lines of a TOML or INI file's sections whose heading fits, with their headings. */
const sections = (text: string, heading: RegExp): string => {
  let inside = false
  const isWanted = (line: string): boolean => {
    const name = /^\[+([\w.:'"()= -]+)\]+$/.exec(line)?.[1]
    if (name !== undefined) inside = heading.test(name)
    return inside
  }
  return codeOf(text).filter(isWanted).join("\n")
}

const keysUnder = (text: string, ...keys: ReadonlyArray<string>): ReadonlyArray<string> => {
  const fields = json(text)
  return keys.flatMap((key) => Object.keys(fieldsOf(fields[key])))
}

const tomlKeys = (text: string, heading: RegExp): ReadonlyArray<string> => [
  ...matches(sections(text, heading), /^([\w-]+)[\w.]* ?=/gm),
  ...matches(text, /^\[[^\n]*dependencies\.([\w-]+)\]/gm),
]

const requirement = /["']([A-Za-z][\w.-]*)[^\n"']*["']/g

const pythonProject = (text: string): ReadonlyArray<string> =>
  [
    ...matches(
      matches(text, /^(?:\w+-)?dependencies ?= ?\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]/gm).join("\n"),
      requirement,
    ),
    ...matches(sections(text, /^(project\.optional-dependencies|dependency-groups)$/), requirement),
    ...tomlKeys(text, /^tool\.poetry\..*dependencies$/),
  ].filter((name) => name !== "python")

const dependencyReaders: ReadonlyArray<readonly [RegExp, (text: string) => ReadonlyArray<string>]> = [
  [
    /^package\.json$/,
    (text) => keysUnder(text, "dependencies", "devDependencies", "peerDependencies", "optionalDependencies"),
  ],
  [/^composer\.json$/, (text) => keysUnder(text, "require", "require-dev")],
  [/^deno\.json$/, (text) => keysUnder(text, "imports")],
  [/^Cargo\.toml$/, (text) => tomlKeys(text, /dependencies$/)],
  [/^Pipfile$/, (text) => tomlKeys(text, /packages$/)],
  [/^pyproject\.toml$/, pythonProject],
  [/requirements.*\.(txt|in)$/, (text) => matches(text, /^([A-Za-z][\w.-]*)/gm)],
  [/^setup\.py$/, (text) => matches(matches(text, /_requires? ?= ?\[([^\]]*)\]/g).join("\n"), requirement)],
  [/^go\.mod$/, (text) => matches(text, /^(?:require)?[ \t]+([\w./~-]+) v\S+[ \t]*\r?$/gm)],
  [/^Gemfile$|\.gemspec$/, (text) => matches(text, /(?:^[ \t]*gem|_dependency)[ (]+["']([\w.-]+)/gm)],
  [/^pom\.xml$/, (text) => matches(text, /<dependency>[^]{0,300}?<artifactId>([^<]+)/g)],
  [/\.gradle(\.kts)?$/, (text) => matches(text, /(?:mplementation|api|Only)[ (]+["']([\w.-]+:[\w.-]+)/g)],
  [/\.[cf]sproj$|^Directory\.Packages\.props$/, (text) => matches(text, /<Package\w+ Include="([^"]+)"/g)],
  [/^mix\.exs$/, (text) => matches(text, /\{:(\w+), (?:"[~>=\d]|git|path)/g)],
  [/^Package\.swift$/, (text) => matches(text, /\.package\([^)]*?url: ?"([^"]+)"/g)],
  [
    /^pubspec\.yaml$/,
    (text) => matches(matches(text, /^\w*dependencies:\s*\n((?:[ \t].*\n?|\n)*)/gm).join("\n"), /^ {2}(\w+):/gm),
  ],
]

const conflict = /^<{7} .*\r?\n([^]*?)(?:^\|{7} [^]*?)?^={7}\r?\n([^]*?)^>{7} .*/gm

/** The dependencies that a manifest names now and did not name before. A new version is no new dependency. */
export const newDependencies = ({ path, before = "", after = "" }: FileChange): ReadonlyArray<string> => {
  const read = dependencyReaders.find(([name]) => name.test(posix.basename(path)))?.[1]
  const sides = ["$1", "$2"].map((side) => before.replace(conflict, side))
  const known = new Set(sides.flatMap((text) => read?.(text) ?? []).map((name) => name.toLowerCase()))
  return [...new Set(read?.(after))].filter((name) => !known.has(name.toLowerCase()))
}

const linesWith = (pattern: RegExp) => (text: string) =>
  codeOf(text)
    .filter((line) => pattern.test(line))
    .join("\n")

const packageSettings = (text: string): string => {
  const fields = json(text)
  const scripts = Object.entries(fieldsOf(fields.scripts)).filter(([name]) => /^(pre|post)?tests?\b/.test(name))
  const runners = ["jest", "mocha", "ava", "tap", "nyc", "c8", "jasmine"].map((key) => fields[key])
  return JSON.stringify([scripts.toSorted(([a], [b]) => a.localeCompare(b)), runners])
}

const settingReaders: ReadonlyArray<readonly [RegExp, (text: string) => string]> = [
  [/^package\.json$/, packageSettings],
  [/^(pyproject\.toml|setup\.cfg)$/, (text) => sections(text, /^(tool[.:])?(pytest|tox|coverage)/)],
  [/^Cargo\.toml$/, linesWith(/^((auto|doc)?tests?|harness|default-members) ?=/)],
  [/^pnpm-workspace\.yaml$/, linesWith(/^(scriptShell|nodeOptions|shellEmulator)/)],
  [/^pom\.xml$/, linesWith(/<(skip\w*|maven\.test\.\w+|testFailureIgnore|(ex|in)clude)>/)],
  [/\.gradle(\.kts)?$/, linesWith(/\b(ignoreFailures|(ex|in)clude(Tags|TestsMatching)|onlyIf|enabled ?= ?false)\b/)],
  [/^vite\.config\.\w+$/, (text) => codeOf(text.slice(text.search(/\btest: ?\{|$/))).join("\n")],
]

/** Whether a file that is mostly about something else changed what it says about running the tests. */
export const changesTestSettings = ({ path, before = "", after = "" }: FileChange): boolean => {
  const read = settingReaders.find(([name]) => name.test(posix.basename(path)))?.[1]
  return read !== undefined && read(before) !== read(after)
}
