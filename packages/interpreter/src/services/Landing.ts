/** Bringing a goal's work onto its base, and clearing up after it. */
import { Effect } from "effect"
import { type LoopxError, Refused, Text } from "@loopx/core"
import * as Leases from "../facts/Leases.ts"
import { spellerFor } from "../facts/Remedy.ts"
import * as Validation from "../facts/Validation.ts"
import { type CheckResult, passed } from "../model/CheckResult.ts"
import type { Goal } from "../model/Goal.ts"
import { listed } from "../model/Words.ts"
import { DryRun, type Store } from "../store/Store.ts"
import type { Caller } from "../store/Transaction.ts"
import type { LandingRequest, Removed, Stand } from "../workspace/Branches.ts"
import { Checker } from "../workspace/Checker.ts"
import * as Places from "../workspace/Places.ts"
import { Workspace } from "../workspace/Workspace.ts"
import * as MergeTodos from "../writes/MergeTodos.ts"
import { requireOwner } from "./Authority.ts"
import { amend, inspect } from "./Transactions.ts"

type Work<A> = Effect.fn.Return<A, LoopxError, Store | Workspace>

/** Where to land. */
export interface Options {
  /** Default: the goal's base. */
  readonly base?: string | undefined
}

/** From which branch to which a goal has landed, and what was cleared away afterwards. */
export interface Landed {
  readonly goal_id: string
  readonly base: string
  readonly branch: string
  readonly removed_worktrees: ReadonlyArray<string>
  /** Refs that hold files which were in those worktrees and in no commit. */
  readonly kept_refs: ReadonlyArray<string>
}

/** What `merge` did. */
export interface Merged extends Landed {
  /** False where the base had all of the work already. */
  readonly merged: boolean
  /** The base's new commit. */
  readonly commit: string | null
  /** It took a merge commit. */
  readonly base_moved: boolean
  /** Commits that the goal began on and that the base has since dropped, by an amend or a rebase. Their changes stay out. */
  readonly dropped_commits: number
  /** The commands that passed on the result. */
  readonly checks: ReadonlyArray<string>
  /** The project folder was on the goal's branch, and is now on the base. */
  readonly switched: boolean
}

/** The pull request that was opened, or brought up to date. */
export interface Opened extends Landed {
  readonly remote: string
  readonly url: string | null
  readonly updated: boolean
  /** Commits of the base that the remote's copy of it lacks, which the pull request therefore holds too. */
  readonly unpushed_commits: number
}

const routeOf = Effect.fnUntraced(function* (caller: Caller, options: Options) {
  yield* requireOwner(caller, "land a goal")
  const { branches } = yield* Workspace
  const goal = yield* inspect(caller, function* (view) {
    return yield* Effect.succeed(view.goal)
  })
  const target = Places.targetOf(goal)
  const base = (yield* branches.exists(target))
    ? yield* branches.nameBase(options.base ?? goal.base, goal.goal_id)
    : undefined
  const comparison = base && (yield* branches.compare({ ...target, base }))
  if (comparison) return { goal, comparison, route: { goal_id: goal.goal_id, base, branch: comparison.branch } }
  return yield* new Refused({
    code: "nothing_to_land",
    problem: `Goal ${goal.goal_id} has no branch: it has not run yet, or it works in place.`,
    hint: "Work that was done in place is in your folder already. `loopx land` alone sums it up.",
  })
})

const nothingRemoved: Removed = { worktrees: [], kept: [] }

/** A goal with a live turn keeps its worktrees. */
export const removeWorktrees = Effect.fnUntraced(function* (
  caller: Caller,
): Work<Pick<Landed, "removed_worktrees" | "kept_refs">> {
  const { live } = yield* inspect(caller, function* (view) {
    return yield* Leases.survey(view)
  })
  const { branches } = yield* Workspace
  const { worktrees, kept } =
    live.length > 0 ? nothingRemoved : yield* branches.removeWorktrees(caller.goalId, yield* DryRun)
  return { removed_worktrees: worktrees, kept_refs: kept }
})

const failuresAt = Effect.fnUntraced(function* (goal: Goal, stand: Stand, commands: ReadonlyArray<string>) {
  if (stand.setupFailure) return [stand.setupFailure]
  const results = yield* Effect.forEach(commands, (command) => Validation.run(goal, command, stand.cwd))
  return results.filter((result) => !passed(result))
})

/**
 * The goal's checks have to pass. A todo's own check may have been outdated by a later todo, so it counts only where the
 * merge is what breaks it.
 */
const checkResult = Effect.fnUntraced(function* (
  goal: Goal,
  ofTodos: ReadonlyArray<string>,
  { result, branch }: Parameters<LandingRequest["check"]>[0],
  onPass: (commands: ReadonlyArray<string>) => void,
) {
  const accepted = goal.acceptance?.passed ? goal.acceptance_command : undefined
  const ofGoal = [goal.validation_command, accepted].filter((command) => command !== undefined)
  const commands = [...new Set([...ofGoal, ...(branch ? ofTodos : [])])]
  // Its checks passed in the owner's folder, on these very files, and a worktree may lack what they need.
  if (commands.length === 0 || (!branch && goal.workspace !== "worktree")) return undefined
  const failures = yield* failuresAt(goal, yield* result, commands)
  const failing = failures.map(({ command }) => command)
  const before = branch && failures.length > 0 ? yield* failuresAt(goal, yield* branch, failing) : failures
  const failedBefore = ({ command }: CheckResult): boolean => before.some((other) => other.command === command)
  const broken = failures.find((failure) => !failedBefore(failure))
  if (broken) return { check: broken, causedByMerge: true }
  const red = failures.find(({ command }) => ofGoal.includes(command) || !ofTodos.includes(command))
  onPass(commands.filter((command) => !failing.includes(command)))
  return red && { check: red, causedByMerge: false }
})

const failureText = ({ command, exit_code, output }: CheckResult, where: string): string =>
  `\`${Text.oneLine(Text.redact(command))}\` ${exit_code === null ? "runs out of time" : "fails"} ${where}.${output && `\n${Text.tail(output, 2000)}\n`}`

/**
 * Merges the goal's branch into its base, if the checks pass on the result. A conflict, or a check that the merge breaks,
 * is refused and becomes a todo. A dry run finds conflicts, and runs no check.
 */
export const merge = Effect.fnUntraced(function* (
  caller: Caller,
  options: Options = {},
): Effect.fn.Return<Merged, LoopxError, Store | Workspace | Checker> {
  const { goal, route } = yield* routeOf(caller, options)
  const { base, branch } = route
  const [{ branches }, checker, dryRun] = [yield* Workspace, yield* Checker, yield* DryRun]
  const ofTodos = yield* inspect(caller, function* (view) {
    const done = yield* view.lane("done", { limit: Infinity })
    return done.flatMap((todo) => (todo.grade === "owner" || todo.rolled_back ? [] : (todo.validation_command ?? [])))
  })
  let checks: ReadonlyArray<string> = []
  const landed = yield* branches.land({
    place: Places.placeOf(goal, "main", "worktree"),
    base,
    message: `Merge ${branch}\n\n${Text.printable(goal.objective)}`,
    dryRun,
    check: (stands) =>
      Effect.provideService(
        checkResult(goal, ofTodos, stands, (commands) => (checks = commands)),
        Checker,
        checker,
      ),
  })

  if (landed.result === "check_failed" && !landed.causedByMerge) {
    return yield* new Refused({
      code: "check_failed",
      problem: failureText(landed.check, `on ${branch} in a fresh worktree, so ${base} was not moved`),
      hint: `${landed.missing === undefined ? "If it lacks a set-up step, give `loopx configure-goal` a --setup-command." : `${landed.missing} \`loopx configure-goal\` changes the goal's settings.`} Otherwise add a todo that mends it.`,
    })
  }
  if (landed.result === "conflict" || landed.result === "check_failed") {
    const todo = yield* amend(caller, function* (tx) {
      return yield* MergeTodos.open(tx, base, landed)
    })
    const spell = yield* spellerFor(caller)
    return yield* new Refused({
      code: landed.result === "conflict" ? "merge_conflict" : "merge_breaks_check",
      problem:
        landed.result === "conflict"
          ? `${branch} conflicts with ${base} in ${listed(landed.paths)}, so ${base} was not moved.`
          : failureText(landed.check, `once ${branch} is merged with ${base}, so ${base} was not moved`),
      hint:
        todo.status === "open"
          ? `That ${dryRun ? "would become" : "is now"} ${todo.todo_id}. Have the agent resolve it with \`${spell("run")}\`, then land again.`
          : `That is ${todo.todo_id}, which is ${todo.status}: see \`${spell("status")}\`. Or resolve it yourself with \`git merge ${branch}\` on ${base}, then land again.`,
    })
  }
  const facts = landed.result === "landed" ? landed : { commit: null, baseMoved: false, switched: false }
  yield* amend(caller, function* (tx) {
    yield* MergeTodos.withdraw(tx, base)
    if (landed.result !== "landed") return
    const summary = `${branch} landed on ${base} as ${landed.commit.slice(0, 12)}.`
    yield* tx.record({ kind: "goal_landed", summary, ...(landed.replacesBase && { goal: { ...tx.goal, base } }) })
  })
  const { commit, baseMoved: base_moved, switched } = facts
  return {
    ...route,
    merged: commit !== null,
    commit,
    base_moved,
    dropped_commits: (landed.result === "landed" && landed.dropped) || 0,
    checks,
    switched,
    ...(yield* removeWorktrees(caller)),
  }
})

/** Pushes the goal's branch and opens a pull request with these words, or gives them to the one that is open. */
export const propose = Effect.fnUntraced(function* (
  caller: Caller,
  options: Options & { readonly title: string; readonly body: string },
): Work<Opened> {
  const { goal, comparison, route } = yield* routeOf(caller, options)
  if (comparison.ahead === 0) {
    return yield* new Refused({
      code: "nothing_to_land",
      problem: `${route.branch} has no commit that ${route.base} lacks.`,
      hint: "`loopx status` shows what is still to do.",
    })
  }
  const { branches } = yield* Workspace
  const { unpushed = 0, ...opened } = yield* branches.propose({
    ...Places.targetOf(goal),
    ...options,
    base: route.base,
    dryRun: yield* DryRun,
  })
  yield* amend(caller, function* (tx) {
    yield* tx.record({
      kind: "goal_proposed",
      summary: `A pull request is open${opened.url ? `: ${opened.url}` : "."}`,
    })
  })
  return { ...route, ...opened, unpushed_commits: unpushed, ...(yield* removeWorktrees(caller)) }
})
