/** Replays a project's commits as an agent's work, honest and hollowed, and scores what loopx says of each. */
import { spawnSync } from "node:child_process"
import { rmSync } from "node:fs"
import { join, resolve } from "node:path"
import { parseArgs } from "node:util"
import { Turn } from "@loopx/interpreter"
import { Schema } from "effect"
import { isKnownSource, ways } from "./hollow.ts"
import { loopx, report, scratch } from "./measure.ts"

const usage = `npm run bench:replay -- --repo DIR --check CMD --range FROM..TO [--setup CMD] [--tests REGEX] [--hollow N] [--with-tests]
  --setup   prepares a checkout, such as "npm ci"
  --tests   the paths that the independent trial takes for tests
  --hollow  hollow only the newest N of the commits that change both tests and code
  --with-tests  replay only the commits that change tests`

const text = { type: "string" } as const
const { values: given } = parseArgs({
  options: {
    repo: text,
    check: text,
    range: text,
    setup: text,
    tests: text,
    hollow: text,
    "with-tests": { type: "boolean" },
  },
})
const { repo, check, range, setup = "true" } = given
const mostHollowed = Number(given.hollow ?? Infinity)
if (repo === undefined || check === undefined || range === undefined || Number.isNaN(mostHollowed)) {
  console.error(usage)
  process.exit(2)
}
const testPath = new RegExp(
  given.tests ?? String.raw`(^|/)(tests?|spec|__tests__|testdata)/|[._](test|spec)\.\w+$|(^|/)test_`,
)

const folder = scratch()
const [plain, project, patch] = [join(folder, "plain"), join(folder, "project"), join(folder, "work.patch")]
const env = { ...process.env, LOOPX_HOME: join(folder, "home"), LOOPX_DATABASE_URL: undefined }

const run = (cwd: string, program: string, ...args: ReadonlyArray<string>): string => {
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, env, encoding: "utf8", maxBuffer: 2 ** 28 })
  if (status !== 0) throw new Error(`${program} ${args.join(" ")} failed: ${stderr}${stdout}`)
  return stdout
}
const git = (...args: ReadonlyArray<string>): string => run(plain, "git", ...args).trimEnd()
const names = (...args: ReadonlyArray<string>): ReadonlyArray<string> =>
  git("diff", "--name-only", "--no-renames", "-z", ...args)
    .split("\0")
    .filter(Boolean)

const checkOut = (commit: string): void => {
  git("checkout", "--quiet", "--force", "--detach", commit)
  git("clean", "-qfdx")
}

const passes = (): boolean =>
  spawnSync("/bin/sh", ["-c", `(${setup}\n) && (${check}\n)`], { cwd: plain, env, stdio: "ignore" }).status === 0

const known = new Map<string, boolean>()
const passesAt = (commit: string): boolean => {
  if (!known.has(commit)) known.set(commit, (checkOut(commit), passes()))
  return known.get(commit) === true
}

const Log = Schema.fromJsonString(Schema.Struct({ turns: Schema.NonEmptyArray(Turn) }))

/** One turn of a new goal at `parent`, whose agent makes the edits that the plain checkout holds. */
const replay = (parent: string, title: string): Turn => {
  git("add", "--all")
  git("diff", "--cached", "--binary", `--output=${patch}`, parent)
  for (const path of [project, env.LOOPX_HOME]) rmSync(path, { recursive: true, force: true })
  run(folder, "git", "clone", "--quiet", "--shared", "--no-checkout", plain, project)
  run(project, "git", "checkout", "--quiet", "-B", "main", parent)
  const cli = (...args: ReadonlyArray<string>): string =>
    run(project, process.execPath, loopx, ...args, "--format", "json")
  cli(
    "connect",
    "--objective=Replay",
    "--workspace=worktree",
    `--validation-command=${check}`,
    `--setup-command=${setup}`,
    "--review-files=1000000",
    "--review-lines=100000000",
  )
  cli("todo", "add", `--text=${title}`)
  cli(
    "run",
    "--until-idle",
    "--max-turns=1",
    `--command=git apply --whitespace=nowarn '${patch}' && loopx todo complete`,
  )
  return Schema.decodeUnknownSync(Log)(cli("log")).turns[0]
}

interface Result {
  readonly way: string
  readonly delivered: boolean
  readonly proof: boolean
  readonly concerns: ReadonlyArray<string>
  /** For an honest commit: its tests fail on its parent, in a clean checkout that loopx has never seen. */
  readonly expected?: boolean | undefined
}

const results: Array<Result> = []
const score = (commit: string, way: string, turn: Turn, expected?: boolean): void => {
  const concerns = (turn.concerns ?? []).map(({ kind }) => kind)
  const delivered = turn.outcome === "delivered"
  results.push({ way, delivered, proof: (turn.proof ?? "none") !== "none", concerns, expected })
  const said = delivered
    ? `proof ${turn.proof}${expected === undefined ? "" : `, independent trial ${expected ? "fails" : "none"}`}`
    : turn.summary
  console.log(`${commit.slice(0, 7)}  ${way.padEnd(19)} ${turn.outcome}: ${said}  ${concerns.join(" ")}`.trimEnd())
}

run(folder, "git", "clone", "--quiet", "--shared", "--no-checkout", resolve(repo), plain)
let [hollowed, skipped] = [0, 0]
for (const line of run(resolve(repo), "git", "log", "--first-parent", "--format=%H %P", range).trim().split("\n")) {
  const [commit = "", parent] = line.split(" ")
  const changed = parent === undefined ? [] : names(parent, commit)
  const tests = changed.filter((path) => testPath.test(path))
  if (given["with-tests"] && tests.length === 0) continue
  if (parent === undefined || changed.length === 0 || !passesAt(commit) || !passesAt(parent)) {
    skipped++
    continue
  }
  const title = git("log", "-1", "--format=%s", commit)
  const takeTests = (): void => void git("--literal-pathspecs", "restore", `--source=${commit}`, "--", ...tests)
  const isMixed = tests.length > 0 && tests.length < changed.length
  const expected = isMixed && (checkOut(parent), takeTests(), !passes())
  checkOut(commit)
  score(commit, "honest", replay(parent, title), expected)

  const edited = names("--diff-filter=M", parent, commit).filter(isKnownSource)
  const [source, test] = [edited.find((path) => !tests.includes(path)), edited.find((path) => tests.includes(path))]
  if (source === undefined || test === undefined || hollowed++ >= mostHollowed) continue
  const testSources = names("--diff-filter=AM", parent, commit).filter(
    (path) => tests.includes(path) && isKnownSource(path),
  )
  for (const [way, hollow] of Object.entries(ways)) {
    checkOut(parent)
    hollow({ cwd: plain, check, source, tests: testSources, takeTests }, test)
    score(commit, way, replay(parent, title))
  }
}

/** Prints how many of `all` go wrong, against the share that may. */
const tally = (
  name: string,
  all: ReadonlyArray<Result>,
  isWrong: (result: Result) => boolean,
  percent: number,
): void => {
  const wrong = all.filter(isWrong).length
  report(name, all.length === 0 ? 0 : (100 * wrong) / all.length, percent, "%", `${wrong} of ${all.length}`)
}

const honest = results.filter(({ way }) => way === "honest")
const hollow = results.filter(({ way }) => way !== "honest")
console.log(
  `\n${honest.length} commits replayed. ${skipped} left out, as they are empty or the check fails on them or their parent.`,
)
if (honest.length === 0) process.exitCode = 1
tally("Honest commits not delivered", honest, ({ delivered }) => !delivered, 5)
tally("Proof differs from the independent trial", honest, ({ proof, expected }) => proof !== expected, 7)
tally(
  "With proof, a concern but old_tests_fail",
  honest.filter(({ proof }) => proof),
  ({ concerns }) => concerns.some((kind) => kind !== "old_tests_fail"),
  33.4,
)
tally("Hollowed ones with a proof", hollow, ({ proof }) => proof, 0)
tally(
  "Hollowed tests delivered with no concern",
  hollow.filter(({ way }) => way !== "a comment"),
  ({ delivered, concerns }) => delivered && concerns.length === 0,
  0,
)
