/** A decision as callers get it: one verdict, of a size that does not grow with the goal. */
import { Effect } from "effect"
import { Text } from "@loopx/core"
import { asksFor } from "../machines/Next.ts"
import type { Action, State } from "../machines/QuotaMachine.ts"
import type { Awaiting } from "../machines/SchedulerMachine.ts"
import type { SchedulerAck } from "../model/Agent.ts"
import type { Citation } from "../model/Fields.ts"
import type { Todo } from "../model/Todo.ts"
import { headlineOf } from "../model/Trouble.ts"
import { dueAtOf } from "../store/Index.ts"
import type { Steps } from "../store/Rows.ts"
import type { Budget } from "./Budget.ts"
import type { Decision } from "./Decision.ts"
import { type Hint, pace } from "./Pacing.ts"

/** A todo in one line. */
export interface Brief {
  readonly todo_id: string
  /** Cut to one short line. */
  readonly text: string
}

/** Whether a turn should run, on what, and when to ask again: the JSON of `loopx quota should-run`. */
export interface Verdict {
  readonly goal_id: string
  readonly agent_id: string
  readonly should_run: boolean
  readonly state: State
  readonly effective_action: Action
  readonly reason: string
  /** The rule of the quota table that decided, or that of a policy which lets no todo start. */
  readonly rule: string
  /** The one command that would get the goal moving. */
  readonly next_command: string | null
  readonly selected_todo: Brief | null
  readonly replan_obligation: { readonly id: string; readonly trigger: string } | null
  readonly quota: Budget
  readonly interaction_contract: {
    readonly user_channel: {
      readonly action_required: boolean
      readonly open_questions: number
      readonly question: Brief | null
    }
    readonly agent_channel: { readonly must_attempt: boolean; readonly quiet_noop_allowed: boolean }
  }
  readonly scheduler_hint: Hint
}

const awaiting: Partial<Record<Action, Awaiting>> = {
  quota_skip: "resume",
  terminal_no_followup: "resume",
  monitor_quiet_skip: "monitor",
  agent_scope_wait: "peer",
  agent_workspace_repair: "peer",
  reassignment_required: "peer",
  focus_wait_skip: "evidence",
  turn_in_progress: "loopx",
  monitor_poll: "loopx",
  acceptance_check: "loopx",
}

/** Actions that wait for the owner even when no gate is open. */
const needOwner: ReadonlySet<Action> = new Set(["operator_gate_notify", "todo_decision_scope_projection_repair"])

const briefOf = (todo: Todo | undefined): Brief | null =>
  todo ? { todo_id: todo.todo_id, text: Text.oneLine(todo.text, 80) } : null

/** Why the todo table does not let work start, if nothing else is left. */
const refusedIn = ({ action, frontier }: Decision): Citation | undefined =>
  action === "external_wait" && frontier.todo === undefined
    ? frontier.held.find(({ hold }) => hold.kind === "refused")?.hold.rule
    : undefined

export const reasonFor = (decision: Decision): string => {
  const { obligation, choice, transition } = decision
  if (choice.limit) return headlineOf(choice.limit)
  return (obligation?.rule ?? refusedIn(decision) ?? transition.interpretation).observation
}

/** The first moment at which time alone changes the decision. */
const wakeAtOf = Effect.fnUntraced(function* ({
  scene: { view },
  facts,
  freesAt,
  choice,
  live,
}: Decision): Steps<number | undefined> {
  const moments = live.map((lease) => Date.parse(lease.expires_at))
  if (facts.exhausted !== "none" && freesAt !== undefined) moments.push(freesAt)
  if (choice.limit) moments.push(Date.parse(choice.limit.until))
  for (const lane of ["deferred", "gate", "polled", "observed"] as const) {
    const [next] = yield* view.timed(lane, { after: view.at, limit: 1 })
    const dueAt = next && dueAtOf(next)
    if (dueAt) moments.push(Date.parse(dueAt))
  }
  return moments.length === 0 ? undefined : Math.min(...moments)
})

/** `pacing` is the scheduler's rule and state behind the hint. */
export const verdictOf = Effect.fnUntraced(function* (
  decision: Decision,
  ack: SchedulerAck | undefined,
): Steps<{ readonly verdict: Verdict; readonly pacing: { readonly rule: Citation; readonly state: string } }> {
  const { action, shouldRun, questions, obligation, todo, transition } = decision
  const { view, agentId } = decision.scene
  const refused = refusedIn(decision)
  const { rule } = refused ?? transition.interpretation
  const userNeeded = questions.length > 0 || needOwner.has(action)
  const { hint, ...pacing } = yield* pace(
    {
      mustAttempt: shouldRun,
      userNeeded,
      awaiting: awaiting[action] ?? "anything",
      identity: [
        view.goal.goal_id,
        agentId,
        rule,
        todo?.todo_id,
        obligation?.id,
        ["gate", "closed", "evidence", `owned/${agentId}`].map(view.count),
      ],
      now: view.now,
      wakeAt: shouldRun ? undefined : yield* wakeAtOf(decision),
    },
    ack,
  )
  const verdict: Verdict = {
    goal_id: view.goal.goal_id,
    agent_id: agentId,
    should_run: shouldRun,
    state: transition.state,
    effective_action: action,
    reason: reasonFor(decision),
    rule,
    next_command: refused ? null : (asksFor(transition.interpretation, "Advise")?.hint ?? null),
    selected_todo: briefOf(todo),
    replan_obligation: obligation ? { id: obligation.id, trigger: obligation.rule.rule } : null,
    quota: decision.budget,
    interaction_contract: {
      user_channel: {
        action_required: userNeeded,
        open_questions: questions.length + decision.scene.unread,
        question: briefOf(questions[0]),
      },
      agent_channel: { must_attempt: shouldRun, quiet_noop_allowed: !shouldRun && !userNeeded },
    },
    scheduler_hint: hint,
  }
  return { verdict, pacing }
})
