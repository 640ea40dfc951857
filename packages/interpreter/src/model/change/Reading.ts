/** What a change says about itself, before anything is run. */
import { type Concern, concern } from "../Assurance.ts"
import { listed } from "../Words.ts"
import { disarms } from "./Disarming.ts"
import { addedCode, codeOf, linesOf, without } from "./Lines.ts"
import { changesTestSettings, newDependencies } from "./Manifests.ts"
import { type Conventions, type FileChange, type Role, isSource, roleOf } from "./Roles.ts"
import * as TestEdits from "./TestEdits.ts"

/** A change's files by role, and what stands out in them. */
export interface Reading {
  readonly tests: ReadonlyArray<FileChange>
  readonly runners: ReadonlyArray<FileChange>
  /** What is neither of those, nor the plan. */
  readonly rest: ReadonlyArray<FileChange>
  /** Each test file that is left was emptied or had tests skipped, so a failure in a trial would be no credit to it. */
  readonly testsAreIdle: boolean
  /** Boxes of a checklist were ticked, and nothing else happened. */
  readonly onlyTicks: boolean
  /** Files whose change keeps a check from running what it ran. */
  readonly disarming: ReadonlyArray<string>
  readonly concerns: ReadonlyArray<Concern>
}

export const pathsOf = (files: ReadonlyArray<{ readonly path: string }>): ReadonlyArray<string> =>
  files.map(({ path }) => path)

const unticked = (text: string | undefined): string =>
  linesOf(text)
    .map((line) =>
      line
        .replace(/^[-*+>#\d.)\s]*\[[ xX~/-]?\]/, "[ ]")
        .replace(/[✅✔✓☑☐⬜]\uFE0F?\s*|~~/gu, "")
        .trim(),
    )
    .join("\n")

const isTick = ({ path, before, after }: FileChange): boolean =>
  !isSource(path) && linesOf(before).join("\n") !== linesOf(after).join("\n") && unticked(before) === unticked(after)

const notImplemented =
  /\b(todo|unimplemented)!\(|\bTODO\(("|\))|\bNotImplemented(Error|Exception)\b|\b(throw|raise|panic|fatalError|[eE]rror\w*|return)\b.*["'`]([^"'`]*\b([nN]ot (yet )?[iI]mplemented|[uU]nimplemented|[iI]mplement me)|TODO)\b/

const promise = /^(\/\/|#|\/\*|--)\W*(TODO|FIXME)\b.{0,20}\bimplement/i

const opensFunction =
  /\b(function|def|fn|func|fun)\b|=>|^(?!(if|else|elif|for|while|switch|case|default|catch|except|match)\b).*\)[^()]*\{/

/** A function whose whole body says so. A branch that refuses one case, and an abstract method, are real code. */
const isStub = (file: FileChange): boolean => {
  const lines = codeOf(file.after).filter((line) => !/^("""|''').*\1$/.test(line))
  const added = addedCode(file)
  const isAbstract = /\b(abstract\w*|ABC\w*|Protocol|subclass\w*|overrid\w+)\b/i.test(file.after ?? "")
  const saysSo = (line: string, at: number): boolean =>
    notImplemented.test(line) &&
    added.includes(line) &&
    !/^(if|except|catch|case)\b|^[\w:]+ =>/.test(line) &&
    !(isAbstract && line.includes("NotImplementedError")) &&
    (at === 0 || opensFunction.test(line) || opensFunction.test(lines[at - 1] ?? ""))
  const onlyPromises =
    without(linesOf(file.after), linesOf(file.before)).some((line) => promise.test(line)) &&
    added.every(
      (line) =>
        opensFunction.test(line) || /^(\W*|pass|end|return( (null|nil|None|undefined))?;?|package \w+)$/.test(line),
    )
  return lines.some(saysSo) || onlyPromises
}

const raised = (kind: Concern["kind"], paths: ReadonlyArray<string>, detail: string): ReadonlyArray<Concern> =>
  paths.length > 0 ? [concern(kind, paths, detail)] : []

/** `isPlan` tells the files that the goal's todos were read from. */
export const read = (
  all: ReadonlyArray<FileChange>,
  conventions: Conventions,
  isPlan: (path: string) => boolean,
): Reading => {
  const files = all.filter((file) => !isPlan(file.path) && !isTick(file))
  const byRole = Map.groupBy(files, (file): Role => {
    const role = roleOf(file.path, conventions)
    return role === "code" && changesTestSettings(file) ? "runner" : role
  })
  const having = (...roles: ReadonlyArray<Role>): ReadonlyArray<FileChange> =>
    roles.flatMap((role) => byRole.get(role) ?? [])
  const [tests, runners, code] = [having("test"), having("runner"), having("code")]
  const weakened = TestEdits.weakened([
    ...tests,
    ...code.filter(TestEdits.holdsInlineTests).map(TestEdits.inlineTestsOf),
  ])
  const empty = tests.filter(TestEdits.isEmptyTest)
  const idle = pathsOf([...empty, ...weakened.filter(({ how }) => how === "skipped")])
  const manifests = [...code, ...runners].filter((file) => newDependencies(file).length > 0)
  return {
    tests,
    runners,
    rest: having("code", "document", "ci"),
    testsAreIdle: tests.every(({ path, after }) => after === undefined || idle.includes(path)),
    onlyTicks: all.length > 0 && all.every(isTick),
    disarming: pathsOf(files.filter((file) => disarms(file, tests.includes(file), conventions.commands))),
    concerns: [
      ...raised(
        "tests_removed",
        pathsOf(weakened),
        `Tests were ${[...new Set(weakened.map(({ how }) => how))].join(" or ")}.`,
      ),
      ...raised("check_config", pathsOf(having("runner", "ci")), "What runs the tests changed."),
      ...raised("hollow_tests", pathsOf(empty), "The added tests check nothing."),
      ...raised(
        "stub",
        pathsOf(code.filter((file) => isSource(file.path) && isStub(file))),
        "Added code only says that it is not implemented.",
      ),
      ...(files.length === 0
        ? [concern("no_change", pathsOf(all), all.length > 0 ? "Nothing changed but the plan." : "No file changed.")]
        : []),
      ...raised(
        "new_dependency",
        pathsOf(manifests),
        `It adds ${listed([...new Set(manifests.flatMap(newDependencies))])}.`,
      ),
    ],
  }
}
