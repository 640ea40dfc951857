/** Stage 4, verify: loopx sees for itself what the turn changed, runs the checks, and tries what their pass is worth. */
import { Effect, Option } from "effect"
import { excusingPlans, protectionOf, readingOf, showingWork } from "../facts/Changes.ts"
import * as CommitHook from "../facts/CommitHook.ts"
import type { Findings } from "../facts/Findings.ts"
import { isWithdrawn, wouldComplete } from "../facts/Judgement.ts"
import { leftBehind, leftOutConcerns } from "../facts/LeftOut.ts"
import * as Validation from "../facts/Validation.ts"
import { endedNormally } from "../machines/EvidenceTypes.ts"
import { passed } from "../model/CheckResult.ts"
import type { FileChange } from "../model/change/Roles.ts"
import { inspect } from "../services/Transactions.ts"
import { Checker } from "../workspace/Checker.ts"
import type { Changes } from "../workspace/Workspace.ts"
import { type LiveTurn, type Stage, attemptOf } from "./LiveTurn.ts"
import { collectDraft } from "./Planning.ts"
import { type TurnChange, callsForTrials, prove } from "./Proof.ts"
import { Reviewer } from "./Reviewer.ts"

const filesOf = Effect.fnUntraced(function* ({ copy }: LiveTurn, changes: Changes): Stage<ReadonlyArray<FileChange>> {
  const { trees, paths, editedTests } = changes
  if (trees && copy.checkout.trials) return yield* copy.checkout.trials.files(trees)
  // Without git only the names are known.
  return paths.map((path) => ({ path, before: editedTests.includes(path) ? "" : undefined }))
})

interface Checked {
  readonly results: Validation.Results
  /** What the checks cannot pass without, of what the commit lacks. */
  readonly needs?: "build_output" | "left_out" | undefined
}

/**
 * The checks run on what will be committed, and before trials with no stale build output, as the trials will. Only after
 * a failure do they get the rest back, to see whether that was the cause.
 */
const check = Effect.fnUntraced(function* (change: TurnChange): Stage<Checked> {
  const { goal, todo, copy, changes } = change
  const { trials, cwd } = copy.checkout
  const checks = Effect.provideService(Validation.validate(goal, todo, cwd), Checker, yield* Checker)
  const [{ written: hidden, built }, fresh] = [leftBehind(changes), callsForTrials(change)]
  const hasCheck = (todo.validation_command ?? goal.validation_command) !== undefined
  if (trials === undefined || !hasCheck || (hidden.length + built.length === 0 && !fresh))
    return { results: yield* checks }

  const fails = (results: Validation.Results): boolean => typeof Validation.failureOf(results)?.exit_code === "number"
  const first = yield* trials.without([...hidden, ...built], fresh, checks)
  let checked: Checked = { results: first.result }
  if (fails(checked.results) && (first.hadOutput || built.length > 0))
    checked = { results: (yield* trials.without(hidden, false, checks)).result, needs: "build_output" }
  return fails(checked.results) && hidden.length > 0 ? { results: yield* checks, needs: "left_out" } : checked
})

/** A pass counts only for the files that will be committed. If something wrote to them meanwhile, they get their own run. */
const checkAsCommitted = Effect.fnUntraced(function* (change: TurnChange): Stage<Checked> {
  const first = yield* check(change)
  if (Validation.failureOf(first.results) !== undefined) return first
  const altered = yield* change.copy.checkout.reinstate(attemptOf(change.turn))
  return altered.length === 0 ? first : yield* check(change)
})

export const verify = Effect.fnUntraced(function* (live: LiveTurn, report: Findings): Stage<Findings> {
  const { caller, goal, turn, todo, copy } = live
  const { checkout } = copy
  const finished = yield* checkout.finish(attemptOf(turn), protectionOf(goal, todo, checkout.mode))
  const { fingerprint, ...changes } = excusingPlans(goal, checkout.mode, finished)
  if (todo === undefined || turn.kind !== "deliver") {
    const { draft, problem } = yield* collectDraft(live, changes)
    // Nothing checks the edits of a turn that only plans or looks.
    const parkedRef = changes.work.files > 0 ? yield* checkout.park(attemptOf(turn).work) : undefined
    const detail = [report.detail, problem, parkedRef && !draft && `Its edits were set aside under ${parkedRef}.`]
    return { ...report, changes, draft, detail: detail.filter(Boolean).join(" ") }
  }

  copy.green = undefined
  // The table gives no grade to any other turn, so its checks would be wasted.
  const ended = endedNormally(report.ending ?? "completed", turn.claim !== undefined)
  const checkable = ended && turn.blocker === undefined && changes.violations.length === 0 && !isWithdrawn(turn, todo)
  if (!checkable || turn.progress !== undefined || turn.reworded) return { ...report, changes }

  const reading = readingOf(goal, todo, yield* filesOf(live, changes))
  if (reading.disarming.length > 0)
    return { ...report, changes, voided: { cause: "disarmed", paths: reading.disarming } }
  if (reading.onlyTicks) return { ...report, changes, voided: { cause: "tick", paths: changes.paths } }

  const setupFailure = checkout.setUp && (yield* checkout.setUp)
  if (setupFailure) return { ...report, changes, results: { goal: setupFailure } }

  const change: TurnChange = { ...live, todo, changes, reading }
  const { results, needs } = yield* checkAsCommitted(change)
  if (needs === "left_out" && Validation.failureOf(results) === undefined)
    return { ...report, changes, results, voided: { cause: "left_out", paths: leftBehind(changes).written } }
  if (goal.commit_hooks && changes.work.files > 0 && Validation.failureOf(results) === undefined) {
    const hook = yield* CommitHook.run(goal, checkout.cwd, changes.trees?.after)
    if (!passed(hook)) return { ...report, changes, results: { ...results, goal: hook } }
    // It may have reformatted the files, and the commit holds those that the checks passed on.
    yield* checkout.reinstate(attemptOf(turn))
  }
  const green = Validation.listOf(results).find(
    (result) => result.command === goal.validation_command && passed(result),
  )
  if (green && fingerprint !== undefined) copy.green = { command: green.command, fingerprint }

  const evidence = showingWork(goal, checkout.cwd, turn.claim?.evidence)
  const resolves = changes.work.files === 0 && (yield* Validation.anyResolves(checkout.cwd, evidence))
  const findings: Findings = { ...report, changes, results, resolves, terms: Validation.termsOf(goal, todo) }
  if (Validation.failureOf(results)) return findings
  // Trials and a review are costly, so they are only for work that the table would accept.
  const isCostly = callsForTrials(change) || Option.isSome(yield* Effect.serviceOption(Reviewer))
  if (isCostly && !(yield* inspect(caller, (view) => wouldComplete(view, turn, findings)))) return findings

  const { concerns = [], ...tried } = yield* prove(change, needs === undefined)
  return {
    ...findings,
    ...tried,
    concerns: [...reading.concerns, ...leftOutConcerns(changes, needs === "build_output"), ...concerns],
  }
})
