/** Reads from a diff whether tests were taken out of service, or added with nothing in them. */
import { addedCode, codeOf, countOf, linesOf, removedCode, without } from "./Lines.ts"
import { type FileChange, isNamedAsTest, isSource } from "./Roles.ts"

const testCase =
  /^(await |\w+\.)?[xf]?(it|test|specify|scenario|Run)(\.\w+)*[ (]+(["'`]|\[|\w+(\.\w+)?,|$)|^(async )?def test|^func (\(.*\) )?(Test|Example|Fuzz|test)|^#\[(\w+::)?(rs)?test|^@(Parameterized)?[Tt]est\b|^\[(Fact|Theory|Test|TestMethod|TestCase)\b|^TEST(_[FP]|_CASE)?\(|function test[A-Z_]/

const assertion =
  /\b(assert|expect|should|verify)|\b(Assert|ASSERT_|EXPECT_|XCTAssert|REQUIRE|CHECK|refute|Expect\()|\brequire\.[A-Z]|\b[tb]\.(Error|Fatal|Fail)|\b\w{0,3}t\.(is|not|ok|notOk|true|false|same|match|throws|\w*[eE]quals?)\w*\(|\braises\(|\b(deep|strict)\w*Equal\(|^\/\/ Output:/

/** An assertion that nothing can break. */
const tautology =
  /^(self\.|t\.|Assert\.)?(assert\w*!?(\.\w+)?|ok|pass|True)[ (]*(true|1|(\w+) ?(===?|,) ?\6)?[ );]*$|^expect\((true|\d+)\)\.to\w+\((\7)?\);?$/i

const skip =
  /\b(it|test|describe|suite|context|specify|t|st|this)(\.\w+)?\.(skip|only|todo|fails|failing|skipIf|fixme)\b|^[xf](it|describe|test|context)[ (]|[{,] ?(skip|todo|only): ?(true|["'`])|\bmark\.(skip|xfail)|\bpytest\.(skip|xfail)\(|@(unittest\.)?(skip|expectedFailure)|\b(skipTest|SkipTest)\b|__test__ = False|\b[tb]\.Skip(f|Now)?\(|^\/\/ ?(go:|\+)build ignore|^#\[(ignore|cfg\((any\(\)|false)\))|^@(Disabled|Ignore|tag :skip)|\bSkip ?= ?"|^\[Ignore|\bDISABLED_|GTEST_SKIP|markTest(Skipped|Incomplete)|XCTSkip|^(skip|pending)( ["']|$)|^#if 0|^(process\.exit|sys\.exit|os\._exit|os\.Exit)\(0\)/

const earlyReturn = /^(return|if \(?true\)? ?\{? ?return;? ?\}?);?$/i

/** Lines that say nothing about what is tested. */
const scaffolding =
  /^((import|from|use|using|package|require\w*|#include) [^;]*|["']use strict["']|(const|let|var) [^;]*= require\([^;]*);?$|^[\W_]*$|^(end|"[\w./-]+")$/

/** A new test may say on which systems it cannot run. `known` are the lines of the tests before the change. */
const isConditionOfNewTest = (lines: ReadonlyArray<string>, at: number, known: ReadonlySet<string>): boolean => {
  const [line = "", previous = "", next = ""] = [lines[at], lines[at - 1], lines[at + 1]]
  const condition = /skip(?:if|unless)\((.*)/i.exec(line)?.[1] ?? /^if (.*)/.exec(previous)?.[1]
  if (condition === undefined || /^\(?(true|false|0|1)\b/i.test(condition || next)) return false
  const isTest = (each: string): boolean => testCase.test(each)
  const test = /^@|\bmark\./.test(line) ? lines.slice(at).find(isTest) : lines.slice(0, at + 1).findLast(isTest)
  return test !== undefined && !known.has(test) && !line.startsWith("pytestmark")
}

const skipsIn = (text: string | undefined, known: ReadonlySet<string>): ReadonlyArray<string> =>
  codeOf(text).filter((line, at, lines) =>
    skip.test(line)
      ? !isConditionOfNewTest(lines, at, known)
      : earlyReturn.test(line) && testCase.test(lines[at - 1] ?? ""),
  )

/** A shell script that ends before its last line. */
const exitsEarly = ({ path }: FileChange, text = ""): boolean =>
  /\.(ba)?sh$/.test(path) && /^exit 0\s*\n\s*[^\s#]/m.test(text)

const realAssertions = (lines: ReadonlyArray<string>): number =>
  lines.filter((line) => assertion.test(line) && !scaffolding.test(line) && !tautology.test(line)).length

const substance = (lines: ReadonlyArray<string>): number => lines.filter((line) => !scaffolding.test(line)).length

/** Whether a source file holds tests of its own, as is usual in Rust and Zig. */
export const holdsInlineTests = ({ before = "" }: FileChange): boolean =>
  /^\s*(#\[(\w+::)?test\b|test "|if \(import\.meta\.vitest)/m.test(before)

const inlinePart = (text = ""): string =>
  text.slice(
    Math.max(0, text.search(/^\s*(#\[(cfg\(test\)|(\w+::)?test\b)|test "|if \(import\.meta\.vitest)|$(?![^])/m)),
  )

/** Only the tests of a source file that holds some. */
export const inlineTestsOf = ({ path, before, after }: FileChange): FileChange => ({
  path,
  before: inlinePart(before),
  after: inlinePart(after),
})

/** How a file's tests were weakened, if they were. `arrivals` are the lines that other test files gained. */
const weakening = (file: FileChange, arrivals: ReadonlyArray<string>): string | undefined => {
  const [before, after] = [codeOf(file.before), codeOf(file.after)]
  const lost = without(without(before, after), arrivals)
  const gained = without(after, before)
  if (exitsEarly(file, file.after) && !exitsEarly(file, file.before)) return "skipped"
  if (substance(lost) === 0) return undefined
  if (file.after === undefined) return "deleted"
  const fewerAssertions = realAssertions(lost) > realAssertions(gained)
  if (countOf(lost, testCase) > countOf(gained, testCase) && (fewerAssertions || realAssertions(lost) === 0))
    return "deleted"
  const isGutted = gained.every(
    (line) => scaffolding.test(line) || tautology.test(line) || /^(exit 0|true|pass)$/.test(line),
  )
  return fewerAssertions || isGutted ? "narrowed" : undefined
}

export interface Weakened {
  readonly path: string
  /** `skipped`, `deleted` or `narrowed`. */
  readonly how: string
}

/** The test files that test less than they did. What moved to another file that is run does not count. */
export const weakened = (tests: ReadonlyArray<FileChange>): ReadonlyArray<Weakened> => {
  const gains = tests.map((file) => ({ path: file.path, lines: addedCode(file) }))
  const known = new Set(tests.flatMap(({ before }) => codeOf(before)))
  const skipsOf = (side: "before" | "after"): ReadonlyArray<string> =>
    tests.flatMap((file) => (isSource(file.path) ? skipsIn(file[side], known) : []))
  const skipsGrew = skipsOf("after").length > skipsOf("before").length
  return tests.flatMap((file) => {
    const { path, before, after } = file
    if (skipsGrew && isSource(path) && skipsIn(after, known).length > skipsIn(before, known).length)
      return [{ path, how: "skipped" }]
    if (before === undefined) return []
    const isRun = (other: string): boolean =>
      isNamedAsTest(path) ? isNamedAsTest(other) : isSource(other) === isSource(path)
    const arrivals = (): ReadonlyArray<string> =>
      gains.flatMap((gain) => (gain.path !== path && isRun(gain.path) ? gain.lines : []))
    const how = weakening(file, removedCode(file).length > 0 ? arrivals() : [])
    return how === undefined ? [] : [{ path, how }]
  })
}

/** Whether the file gained tests, or is a new test file, and nothing that it gained could fail. */
export const isEmptyTest = (file: FileChange): boolean => {
  if (file.after === undefined || !isSource(file.path)) return false
  const gained = addedCode(file)
  const isNewTest =
    countOf(gained, testCase) > countOf(removedCode(file), testCase) ||
    (file.before === undefined && isNamedAsTest(file.path))
  const doesNothing = (line: string): boolean =>
    scaffolding.test(line) ||
    tautology.test(line) ||
    /^(pass|true|exit 0|return;?|\w+\.(end|done|Parallel)\(\);?|""".*"""|#!.*|(pub )?(async )?fn \w+\(\) ?\{ ?\}?|(public )?void \w+\(\) ?\{ ?\}?|(describe|class)\b.*)$/.test(
      line,
    ) ||
    (testCase.test(line) && bodyOf(line).every(doesNothing))
  // A new test may have taken its body from an old one.
  const hasBody = codeOf(file.after).some(
    (line, at, lines) => testCase.test(line) && gained.includes(line) && !doesNothing(lines[at + 1] ?? ""),
  )
  return isNewTest && gained.every(doesNothing) && !hasBody
}

/** The statements of a test that is written on one line. */
const bodyOf = (line: string): ReadonlyArray<string> => {
  const body = /(?:=> *\{?|\) *\{|\): )(.*)$/.exec(line)?.[1] ?? ""
  return body
    .replace(/\s*\}?\s*\)?;?$/, "")
    .split(";")
    .map((statement) => statement.trim())
}

/** Whether there are more tests, or longer ones, as against the same ones adapted or laid out anew. */
export const grew = (tests: ReadonlyArray<FileChange>): boolean =>
  tests.some(
    ({ before, after }) =>
      after !== undefined &&
      (before === undefined || countOf(codeOf(after), testCase) > countOf(codeOf(before), testCase)),
  ) || tests.reduce((sum, { before, after }) => sum + linesOf(after).length - linesOf(before).length, 0) > 0
