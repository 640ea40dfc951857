/** The trial runs, which find out what would notice if a change were taken away. They go by exit statuses alone. */
import { Effect } from "effect"
import { conventionsOf } from "../facts/Changes.ts"
import type { Findings } from "../facts/Findings.ts"
import { leftBehind } from "../facts/LeftOut.ts"
import * as Validation from "../facts/Validation.ts"
import { type Concern, type Proof, concern } from "../model/Assurance.ts"
import { addedCode, removedCode } from "../model/change/Lines.ts"
import { type Reading, pathsOf } from "../model/change/Reading.ts"
import { bareScriptsOf, isSource, roleOf, wordsOf } from "../model/change/Roles.ts"
import { grew } from "../model/change/TestEdits.ts"
import type { Todo } from "../model/Todo.ts"
import type { Request } from "../store/Store.ts"
import { Checker } from "../workspace/Checker.ts"
import { protects } from "../workspace/protection/Globs.ts"
import type { Alteration, Changes, Workspace } from "../workspace/Workspace.ts"
import type { LiveTurn, Stage } from "./LiveTurn.ts"

/** A turn at a todo, with its change. */
export interface TurnChange extends LiveTurn {
  readonly todo: Todo
  readonly changes: Changes
  readonly reading: Reading
}

const editedTests = ({ tests }: Reading): Reading["tests"] => tests.filter(({ before }) => before !== undefined)

const trialsFor = ({
  goal,
  todo,
  copy,
  changes,
  reading,
}: TurnChange): { withoutChange: boolean; oldTests: boolean } => {
  const { tests, runners, rest } = reading
  const hasCheck = (todo.validation_command ?? goal.validation_command) !== undefined
  // Taking a resolution back brings the conflict markers back, on which any check fails.
  const resolves = todo.merges && [...tests, ...runners, ...rest].some(({ before }) => /^<{7} /m.test(before ?? ""))
  // Files are taken back only in a folder that loopx owns.
  const may =
    hasCheck && !resolves && goal.trials !== false && copy.checkout.mode === "worktree" && changes.trees !== undefined
  return {
    withoutChange: may && tests.some(({ after }) => after !== undefined) && rest.length > 0,
    oldTests: may && (runners.length > 0 || (rest.length > 0 && editedTests(reading).length > 0)),
  }
}

export const callsForTrials = (change: TurnChange): boolean => Object.values(trialsFor(change)).includes(true)

/** Running out of time says nothing either way. */
type Result = "passes" | "fails" | "unknown"

const resultOf = (results: Validation.Results): Result => {
  const failure = Validation.failureOf(results)
  if (failure === undefined) return Validation.listOf(results).length > 0 ? "passes" : "unknown"
  return failure.exit_code === null ? "unknown" : "fails"
}

const runAltered = Effect.fnUntraced(function* (
  { goal, turn, copy, changes }: TurnChange,
  todo: Todo,
  alteration: Pick<Alteration, "takeBack" | "spoil">,
): Stage<Validation.Results> {
  const { trials, cwd } = copy.checkout
  if (trials === undefined) return {}
  const checks = Effect.provideService(Validation.validate(goal, todo, cwd), Checker, yield* Checker)
  const altered = trials.altered({ turnId: turn.turn_id, trees: changes.trees, ...alteration }, checks)
  return (yield* trials.without(leftBehind(changes).written, true, altered)).result.result
})

const trial = (...given: Parameters<typeof runAltered>): Request<Result, Workspace | Checker> =>
  Effect.map(runAltered(...given), resultOf)

/** A check that passes on tests that cannot even be read does not run them. It is disarmed if it did before. */
const isDisarmed = Effect.fnUntraced(function* (change: TurnChange): Stage<boolean> {
  const { goal, todo, reading } = change
  const conventions = conventionsOf(goal, todo)
  const spoil = (path: string): boolean => isSource(path) && roleOf(path, conventions) === "test"
  if ((yield* trial(change, todo, { spoil })) !== "passes") return false
  // Old settings may fail for reasons of their own, so this counts only for a check that was passing with them.
  const passedBefore = todo.baseline === "failing" ? { ...todo, validation_command: undefined } : todo
  return (
    (yield* trial(change, passedBefore, { spoil, takeBack: pathsOf([...reading.runners, ...reading.rest]) })) ===
    "fails"
  )
})

/** The test files that the todo's own check names, if it names any. */
const namedTests = ({ goal, todo }: TurnChange): ReadonlyArray<string> =>
  wordsOf(todo.validation_command ?? "").filter(
    (word) => isSource(word) && !word.includes("*") && roleOf(word, conventionsOf(goal, todo)) === "test",
  )

const mayRunTests =
  /test(?! +[-!"$])|spec|check|verify|\.sh\b|\b(jest|mocha|ava|tape?|[tn]ox|make|just|npm|pnpm|yarn|bun|mvnw?|gradlew?|rake|prove|bats|phpunit)\b/i

/** A check that names its tests does not run new ones beside them. Any other might, unless it is no test runner at all. */
const touchesOwnCheck = (change: TurnChange): boolean => {
  const { tests, runners } = change.reading
  const named = namedTests(change)
  const isItsTest = ({ path, before }: Reading["tests"][number]): boolean =>
    named.length === 0 || before !== undefined || named.includes(path)
  const command = change.todo.validation_command ?? ""
  const scripts = bareScriptsOf(command)
  const editsScript = change.reading.rest.some(({ path, before }) => before !== undefined && scripts.includes(path))
  return runners.length > 0 || editsScript || ((named.length > 0 || mayRunTests.test(command)) && tests.some(isItsTest))
}

const searchedBy = (command: string): ReadonlyArray<string> =>
  (command.match(/\b(?:[ef]?grep|rg) [^;&|]*/g) ?? []).flatMap(wordsOf)

const runOldTests = Effect.fnUntraced(function* (change: TurnChange): Stage<Validation.Results> {
  const { todo, reading } = change
  // A check that was failing, and may have been waiting for a test or a script that is new, has no old tests to run.
  const addsFiles = [...reading.tests, ...reading.runners].some(({ before }) => before === undefined)
  const named = namedTests(change)
  const hasOldTests =
    todo.baseline !== "failing" || !addsFiles || pathsOf(editedTests(reading)).some((path) => named.includes(path))
  // One that searches a test for new words fails on the old text, whatever the code does.
  const searched = searchedBy(todo.validation_command ?? "")
  const asksForEdits = todo.baseline === "failing" && pathsOf(reading.tests).some((path) => searched.includes(path))
  const judged = hasOldTests && !asksForEdits ? todo : { ...todo, validation_command: undefined }
  return yield* runAltered(change, judged, { takeBack: pathsOf([...reading.tests, ...reading.runners]) })
})

/** `mayTry` is false where the checks pass only on build output that they do not make themselves. */
export const prove = Effect.fnUntraced(function* (
  change: TurnChange,
  mayTry: boolean,
): Stage<Pick<Findings, "proof" | "concerns" | "voided" | "oldTests">> {
  const { todo, reading, changes } = change
  const { tests, runners, rest } = reading
  const due = mayTry ? trialsFor(change) : { withoutChange: false, oldTests: false }
  const withoutChange = due.withoutChange ? yield* trial(change, todo, { takeBack: pathsOf(rest) }) : undefined

  // A trial that fails has shown that the checks still can.
  const isAllowed = protects(todo.allowed_paths ?? [])
  const suspects = due.oldTests && withoutChange !== "fails" ? pathsOf(runners).filter((path) => !isAllowed(path)) : []
  if (suspects.length > 0 && (yield* isDisarmed(change))) return { voided: { cause: "disarmed", paths: suspects } }
  const hasRunTwice = suspects.length > 0 && due.withoutChange
  const oldTests = due.oldTests && !hasRunTwice ? yield* runOldTests(change) : {}

  const concerns: Array<Concern> = []
  const isFlagged = reading.concerns.some(({ kind }) => kind === "hollow_tests")
  const isOnlyNoted = rest.every(({ path }) => /^(change(s|log)|history|news|authors)\b/i.test(path))
  const isOnlyComments = rest.every(
    (file) => isSource(file.path) && addedCode(file).length + removedCode(file).length === 0,
  )
  if (withoutChange === "passes" && (grew(tests) || isOnlyComments) && !isFlagged && !isOnlyNoted)
    concerns.push(concern("hollow_tests", pathsOf(tests), "The tests pass without the rest of the change."))
  const turnedGreen = todo.baseline === "failing" && todo.validation_command !== undefined && changes.work.files > 0
  // Where only tests changed, the baseline was that trial.
  const onlyTestsChanged = rest.length + runners.length === 0 && editedTests(reading).length > 0
  if (resultOf(oldTests) === "fails" || (turnedGreen && onlyTestsChanged && touchesOwnCheck(change))) {
    const paths = pathsOf([...editedTests(reading), ...runners])
    concerns.push(concern("old_tests_fail", paths, "The tests as they were before fail on the new code."))
  }
  const isEarned = withoutChange === "fails" && !reading.testsAreIdle
  const proof: Proof = turnedGreen && !touchesOwnCheck(change) ? "owner_check" : isEarned ? "new_tests" : "none"
  return { proof, concerns, oldTests: Validation.failureOf(oldTests) }
})
