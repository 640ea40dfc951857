/** Tells tests, what runs them and documents from code, by the conventions of the main languages. */
import { posix } from "node:path"

/** `runner` is what runs the tests. `ci` does so too, but elsewhere, so no check here depends on it. */
export type Role = "test" | "runner" | "ci" | "document" | "code"

/** One file that a piece of work changed. A side is left out where there is no file, and empty where it is no text. */
export interface FileChange {
  readonly path: string
  readonly before?: string | undefined
  readonly after?: string | undefined
}

const anyOf = (flags: string, ...patterns: ReadonlyArray<RegExp>): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join("|"), flags)

const testFolder = anyOf(
  "",
  /(^|\/)([Tt]ests?|[Ss]pec|__tests?__|__snapshots__|__mocks__|__fixtures__|e2e|cypress|testdata|testsuite|test-d)\//,
  /(^|\/)([\w.-]+[._-][Tt]ests|(unit|integration|e2e|functional|system)[_-]?test|[A-Z][\w.]*Tests|\w+\.Test)\//,
  /(^|\/)(test[_-](data|fixtures|utils|helpers|support|cases)|src\/(\w+Test|testFixtures))\//,
  /^(t\/.*\.t|specs\/.*\.(?!mdx?$)\w+|features\/(.*\.feature|step_definitions\/.*))$/,
)

const testName = anyOf(
  "",
  /[._-](tests?|spec|unittest|test-d|cy|e2e|SUITE)\.\w+(\.snap)?$/,
  /^(test[_-][^.]+|tests?)\.\w+$/,
  /(\wTests?|[a-z\d](Spec|IT|Suite))\.(java|kt|scala|groovy|cs|fs|vb|swift|php|hs|m|mm|cpp|cc)$/,
  /^Test[A-Z]\w*\.(java|kt|cs)$|\.(bats|feature|snap)$/,
)

const source =
  /\.([cm]?[jt]sx?|py|go|rs|rb|java|kt|scala|groovy|cs|fs|swift|php|c|cc|cpp|cxx|m|exs?|erl|dart|lua|pl|t|r|jl|hs|ml|clj|zig|sh|bash|bats)$/i

const prose = /\.(mdx?|markdown|rst|adoc)$/i

/** Projects keep the specifications of their product in `spec/` too. */
const isSpecification = (path: string): boolean =>
  /(^|\/)spec\/|[._-]spec\.\w+$/i.test(path) &&
  /\.(mdx?|rst|adoc)$|(^|\/)(openapi|swagger|api)[^/]*\.(ya?ml|json)$/i.test(path)

const runnerName = anyOf(
  "i",
  /^\.(npmrc|yarnrc(\.yml)?|pnpmfile\.c?js|mocharc.*|nycrc.*|c8rc.*|taprc|rspec|coveragerc|proverc)$/,
  /^(jest|vitest|karma|playwright|cypress|ava|wdio|jasmine|web-test-runner)[.-]([\w-]+\.)*(config|conf|setup|workspace)\.[\w.]+$/,
  /^(jasmine\.json|mocha\.opts|bunfig\.toml|setup-?tests\.\w+|tests?[._-]setup\.\w+)$/,
  /^(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|(site|user)customize\.py)$/,
  /^((gnu)?makefile|\.?justfile|rakefile|taskfile\.ya?ml|phpunit\.xml(\.dist)?|nextest\.toml|.*\.runsettings)$/,
  /^(spec_helper\.rb|rails_helper\.rb|test_helper\.(rb|exs)|testng\.xml|junit-platform\.properties|run[_-]?tests?(\.\w+)?)$/,
)

const runnerPath =
  /(^|\/)(\.cargo\/config(\.toml)?|\.mvn\/\w+\.config|(scripts?|bin|tools)\/(test|check)s?(\.\w+)?)$|^(py|unit)test\.py$/

const ci =
  /(^|\/)(\.github\/(workflows|actions)|\.circleci|\.buildkite|\.ci)\/|(^|\/)(\.gitlab-ci|\.travis|azure-pipelines|\.?appveyor|bitbucket-pipelines)\.ya?ml$|(^|\/)Jenkinsfile$/

const record = /^(change(s|log)|history|news|authors|contributors|licen[sc]e|notice|readme)(\.(mdx?|rst|txt|adoc))?$/i

export const isSource = (path: string): boolean => source.test(path)

/** Whether the file's own name says that it holds tests, which is how most runners find it. */
export const isNamedAsTest = (path: string): boolean => testName.test(posix.basename(path)) && !prose.test(path)

export const isTest = (path: string): boolean =>
  (testFolder.test(path) || isNamedAsTest(path)) && !isSpecification(path)

/** The words of a command that could be paths, from the project folder. */
export const wordsOf = (command: string): ReadonlyArray<string> =>
  command
    .split(/[\s"'`;&|()<>=]+|::/)
    .filter((word) => word !== "")
    .map((word) => posix.normalize(word))

const interpreted =
  /(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*(?:(?:(?:ba|z|da)?sh|node|python[\d.]*|ruby|perl|php|tsx|bun)\s+(?:-\S+\s+)*)?["']?([\w./-]+)/g

/** The scripts that a command runs in order to judge. A program that it merely tries out is the work itself. */
export const scriptsOf = (command: string): ReadonlyArray<string> =>
  [...command.matchAll(interpreted)]
    .map(([, word = ""]) => posix.normalize(word))
    .filter((path) =>
      /(^|[._-])(run-?)?(tests?|checks?|verify|validate|accept(ance)?|ci|smoke|lint)([._-]|$)/i.test(
        posix.basename(path),
      ),
    )

/** The scripts that a command runs with no arguments and judges only by their exit status, whatever their names. */
export const bareScriptsOf = (command: string): ReadonlyArray<string> =>
  [...command.matchAll(interpreted)]
    .filter(({ 0: matched, index }) => /^["']?\s*($|&&|;|\|\|)/.test(command.slice(index + matched.length)))
    .map(([, word = ""]) => posix.normalize(word))

/** What the owner has said about a project's files. */
export interface Conventions {
  /** True or false for a path that the owner has called a test, or not one. */
  readonly saysTest: (path: string) => boolean | undefined
  readonly commands: ReadonlyArray<string>
}

export const roleOf = (path: string, { saysTest, commands }: Conventions): Role => {
  const name = posix.basename(path)
  const said = saysTest(path)
  if (ci.test(path) && said !== true) return "ci"
  const isFixture = /(^|\/)(testdata|_*fixtures_*)\//.test(path)
  if ((runnerName.test(name) || runnerPath.test(path)) && !isFixture) return "runner"
  if (said ?? isTest(path)) return "test"
  if (commands.some((command) => scriptsOf(command).includes(path))) return "runner"
  return prose.test(name) || record.test(name) ? "document" : "code"
}
