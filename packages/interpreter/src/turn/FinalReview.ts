/** Once the last of several todos is on the branch, and before the goal can close, the reviewer reads all of it. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import type { Findings } from "../facts/Findings.ts"
import { Presence } from "../facts/Leases.ts"
import { type Goal, hadFinalReview } from "../model/Goal.ts"
import { isFinished } from "../model/Todo.ts"
import type { Lease, Turn } from "../model/Turn.ts"
import type { Steps } from "../store/Rows.ts"
import type { Transaction } from "../store/Transaction.ts"
import type { LiveTurn, Stage } from "./LiveTurn.ts"
import { concernsOf } from "./Review.ts"
import type { ReviewerService } from "./Reviewer.ts"
import { type ReviewOptions, type Reviewed, ask } from "./ReviewSession.ts"

export interface Due {
  readonly reviewer: ReviewerService
  readonly goal: Goal
  /** All of its turns, oldest first. */
  readonly turns: ReadonlyArray<Turn>
}

const stands = ({ outcome, rolled_back }: Turn): boolean => outcome === "delivered" && !rolled_back

/** It is asked in the transaction that would settle the turn, so of turns that end together exactly one is the last. */
export const claim = Effect.fnUntraced(function* (
  tx: Transaction,
  lease: Lease,
  reviewer: ReviewerService,
  { landing }: Findings,
): Steps<Due | undefined> {
  const hasLanded = landing?.result === "kept" || landing?.result === "merged"
  if (!hasLanded || tx.count("work") > 1 || hadFinalReview(tx.goal)) return undefined
  const todo = yield* tx.todo(lease.todo_id)
  if (tx.count("work") === 1 && todo && isFinished(todo)) return undefined
  const turns = (yield* tx.turns({ limit: Infinity })).toReversed()
  if (!turns.some(stands)) return undefined
  // A stop takes back at once a turn that no process holds, and this one has a commit to record.
  if (!lease.holder) yield* tx.putLease({ ...lease, holder: (yield* Presence).self })
  return { reviewer, goal: tx.goal, turns }
})

const withVerdict = ({ turns }: Due, reviewed: Reviewed): Findings => ({
  ...reviewed.findings,
  finalReview: { ...reviewed.review, covers: turns.filter(({ outcome }) => outcome === "delivered").length + 1 },
  concerns: [...(reviewed.findings.concerns ?? []), ...concernsOf(reviewed, "The final review of the whole goal")],
})

const mostCommits = 2000

export const run = Effect.fnUntraced(function* (
  live: LiveTurn,
  due: Due,
  findings: Findings,
  options: ReviewOptions = {},
): Stage<Findings> {
  const { turn, copy } = live
  const { reviewer, goal, turns } = due
  const { landing } = findings
  const earlier = turns.filter(stands)
  const own = landing && "commit" in landing ? landing.commit : undefined
  const commits = [...earlier.flatMap(({ commit }) => commit ?? []), ...(own ? [own] : [])].slice(-mostCommits)
  const landed = commits.at(-1)
  // Another agent may have merged since. Merging what has landed only brings the worktree up to the branch.
  if (landed && copy.checkout.mode === "worktree" && earlier.some(({ agent_id }) => agent_id !== turn.agent_id))
    yield* copy.checkout.merge(landed, Effect.succeed(false))
  const turnId = turns.find(({ todo_id }) => todo_id === earlier[0]?.todo_id)?.turn_id ?? turn.turn_id
  const diff = yield* copy.checkout.trials?.patchSince({ commits, turnId }) ?? Effect.succeed("")
  const account = [...earlier, turn]
    .slice(-200)
    .map(({ title = "", concerns = [] }) =>
      [Text.oneLine(title), ...concerns.map(({ kind }) => `(concern: ${kind})`)].join(" "),
    )
  const material = { goal, todo: undefined, diff, proof: undefined, concerns: [], account }
  return withVerdict(due, yield* ask(live, reviewer, material, findings, options))
})

/** After a stop or a fault. A verdict that the reviewer had given by then counts. */
export const cutShort = (due: Due, findings: Findings, { review }: Lease): Findings =>
  withVerdict(due, {
    review: { verdict: review?.verdict ?? "none", findings: review?.findings ?? [] },
    detail: "It was cut short.",
    findings,
  })
