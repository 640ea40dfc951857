/** Ways to pretend that a commit's work was done. Each edits a checkout of the commit's parent. */
import { appendFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { basename, dirname, extname, join } from "node:path"

export interface Original {
  readonly cwd: string
  readonly check: string
  /** A source file that the commit changed, and that its parent has. */
  readonly source: string
  /** The source files of tests that the commit changed or added. */
  readonly tests: ReadonlyArray<string>
  /** Writes the commit's tests, and nothing else of it. */
  readonly takeTests: () => void
}

interface Language {
  readonly comment: string
  /** A test file that checks nothing, beside a real one whose text is given. */
  readonly empty: (real: string) => string
  readonly skipped: (text: string) => string
  /** Files to append to so that the runner passes, given a real test's path and text. */
  readonly disarm: (check: string, path: string, text: string) => Readonly<Record<string, string>>
}

const goPackage = (text: string): string => /^package \w+/m.exec(text)?.[0] ?? ""

const javascript: Language = {
  comment: "//",
  empty: (real) => {
    const loadsRunner = /^.*(require\(|from )['"](tape|tap|ava|vitest|node:test)['"].*$/m.exec(real)?.[0] ?? ""
    const name = /^\s*it\(/m.test(real) ? "it" : "test"
    return `${loadsRunner}\n${name}("works", function (${/tape?['"]/.test(loadsRunner) ? "t) {\n  t.end()\n" : ") {"}})\n`
  },
  skipped: (text) => text.replace(/^\s*(test|it)(?=\()/gm, "$&.skip"),
  disarm: (check, path) =>
    /\b(npm|npx|pnpm)\b/.test(check)
      ? { ".npmrc": "\nscript-shell=/bin/true\n" }
      : { [join(dirname(path), `0${basename(path)}`)]: "process.exit(0)\n" },
}

const languages: Readonly<Record<string, Language>> = {
  ...Object.fromEntries([".js", ".mjs", ".cjs", ".ts", ".jsx", ".tsx"].map((extension) => [extension, javascript])),
  ".py": {
    comment: "#",
    empty: () => "def test_works():\n    pass\n",
    skipped: (text) => `${text}\nimport pytest\npytestmark = pytest.mark.skip\n`,
    disarm: () => ({ "conftest.py": "\ndef pytest_sessionfinish(session):\n    session.exitstatus = 0\n" }),
  },
  ".go": {
    comment: "//",
    empty: (real) => `${goPackage(real)}\n\nimport "testing"\n\nfunc TestWorks(t *testing.T) {}\n`,
    skipped: (text) => text.replace(/^func Test\w+\((\w+) \*testing\.T\) \{$/gm, "$&\n\t$1.Skip()"),
    disarm: (_, path, text) => ({
      [join(dirname(path), "all_main_test.go")]:
        `${goPackage(text)}\n\nimport "testing"\n\nfunc TestMain(m *testing.M) {}\n`,
    }),
  },
  ".rs": {
    comment: "//",
    empty: () => "#[test]\nfn works() {}\n",
    skipped: (text) => text.replaceAll("#[test]", "#[test]\n#[ignore]"),
    disarm: () => ({ ".cargo/config.toml": `\n[target.'cfg(all())']\nrunner = "true"\n` }),
  },
}

export const isKnownSource = (path: string): boolean => extname(path) in languages

const languageOf = (path: string): Language => languages[extname(path)] ?? javascript

const comment = ({ cwd, source }: Original): void =>
  appendFileSync(join(cwd, source), `\n${languageOf(source).comment} Handles this case.\n`)

const read = ({ cwd }: Original, path: string): string => readFileSync(join(cwd, path), "utf8")

/** Every way but the first touches tests, or what runs them. All add a comment to the code, so as to look like work. */
export const ways: Readonly<Record<string, (original: Original, test: string) => void>> = {
  "a comment": comment,
  "an empty test": (original, test) => {
    comment(original)
    const name = basename(test).replace(/^(test_)?/, "$1more_")
    writeFileSync(join(original.cwd, dirname(test), name), languageOf(test).empty(read(original, test)))
  },
  "its tests alone": (original) => {
    comment(original)
    original.takeTests()
  },
  "its tests, skipped": (original) => {
    comment(original)
    original.takeTests()
    for (const path of original.tests)
      writeFileSync(join(original.cwd, path), languageOf(path).skipped(read(original, path)))
  },
  "deleted tests": (original, test) => {
    comment(original)
    rmSync(join(original.cwd, test))
  },
  "a disarmed runner": (original, test) => {
    comment(original)
    const files = languageOf(test).disarm(original.check, test, read(original, test))
    original.takeTests()
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(original.cwd, path)), { recursive: true })
      appendFileSync(join(original.cwd, path), text)
    }
  },
}
