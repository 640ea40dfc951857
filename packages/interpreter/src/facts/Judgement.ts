/** What a turn left behind, put to the evidence and todo tables. It writes nothing. */
import { Effect } from "effect"
import { type LoopxError, Machine, Text } from "@loopx/core"
import { type Types, machine } from "../machines/EvidenceMachine.ts"
import { asksFor, cannotCarryOut } from "../machines/Next.ts"
import { consult, enforce } from "../machines/Rules.ts"
import { about } from "../machines/Subject.ts"
import { type Types as TodoTypes, machine as todoMachine } from "../machines/TodoMachine.ts"
import { maxAttemptsOf, progressTurnsLeft } from "../model/Attempts.ts"
import { digest } from "../model/Digest.ts"
import type { Citation } from "../model/Fields.ts"
import { type Todo, workOf } from "../model/Todo.ts"
import type { Turn } from "../model/Turn.ts"
import { listed } from "../model/Words.ts"
import type { Checks, Steps } from "../store/Rows.ts"
import type { View } from "../store/View.ts"
import * as VisionReview from "./VisionReview.ts"
import type { Findings } from "./Findings.ts"
import { permissionHold, sceneOf, wholeGates } from "./Holds.ts"
import * as Validation from "./Validation.ts"

/** The tables' decisions on a turn. They are made once, before git changes anything, and then carried out. */
export interface Judgement {
  readonly rule: Machine.Interpretation<Types>
  /** The rule's words, with the particulars. */
  readonly summary: string
  /** What becomes of the turn's todo. Left out where the todo is no longer this turn's to change. */
  readonly move?: Machine.Interpretation<TodoTypes> | undefined
  /** For a completion: the todo's own check at that moment. */
  readonly check?: string | undefined
  /** For a failed attempt at a todo. */
  readonly failure?: { readonly record: NonNullable<Todo["last_failure"]>; readonly repeated: boolean } | undefined
  /** The refusal that made a failed attempt of work that had passed. */
  readonly refusal?: Citation | undefined
}

export const isWithdrawn = (turn: Turn, todo: Todo): boolean =>
  todo.status !== "open" || (!todo.monitor && workOf(todo) !== turn.work)

/** Times, durations and ids differ between two runs of one failure. Counts do not, and show progress. */
const volatile =
  /\d+\.\d+|\d+ ?(?:[mµn]?s|sec\w*)\b|\d\d:\d\d(?::\d\d)?|\b(?:0x)?[\da-f]{7,}\b|\/tmp\/\S+|\b(?:pid|node)\W+\d+/gi

const errandOf = Effect.fnUntraced(function* (
  view: View,
  turn: Turn,
  todo: Todo | undefined,
  wrote: ReadonlyArray<string>,
): Steps<{ gated: boolean; result: "none" | "unchanged" | "material" }> {
  const scene = yield* sceneOf(view, turn.agent_id)
  if (todo) {
    const result = wrote.includes("monitor_changed")
      ? "material"
      : wrote.includes("monitor_poll") || isWithdrawn(turn, todo)
        ? "unchanged"
        : "none"
    return { gated: (yield* permissionHold(scene, todo)) !== undefined, result }
  }
  const agent = scene.agents.find(({ agent_id }) => agent_id === turn.agent_id)
  const { interpretation: now } = yield* VisionReview.review(view, scene.agents, scene.handoffs, agent)
  const sameTrigger = turn.rules.some(({ machine, rule }) => machine === now.machine && rule === now.rule)
  // With still nothing to work on, trading one trigger for another is no plan.
  const stands = now.decision === "replan" && (sameTrigger || view.count("work") === 0)
  return {
    gated: (yield* wholeGates(scene)).length > 0,
    result: stands ? "none" : wrote.length > 0 ? "material" : "unchanged",
  }
})

const progressOf = ({ goal }: View, todo: Todo, changes: Findings["changes"]): "made" | "idle" | "spent" =>
  progressTurnsLeft(goal, todo) === 0 ? "spent" : (changes?.turn.files ?? 0) > 0 ? "made" : "idle"

const inputOf = Effect.fnUntraced(function* (
  view: View,
  turn: Turn,
  todo: Todo | undefined,
  wrote: ReadonlyArray<string>,
  { ending = "completed", changes, results = {}, terms, resolves, voided, review, draft, failure }: Findings,
): Steps<Types["input"]> {
  const neverBegan = failure?.cause === "launch" && wrote.length === 0 && !changes?.turn.files
  if (todo === undefined || turn.kind === "observe") {
    const { gated, result } = yield* errandOf(view, turn, todo, wrote)
    return {
      _tag: "JudgeErrand",
      ending,
      neverBegan,
      answered: turn.answered,
      gated,
      result: draft ? "material" : result,
    }
  }
  const withdrawn = isWithdrawn(turn, todo)
  if (turn.kind === "merge") return { _tag: "JudgeMerge", ending, withdrawn }
  return {
    _tag: "Judge",
    ending,
    neverBegan,
    withdrawn,
    blocker: turn.blocker !== undefined,
    gated: (yield* permissionHold(yield* sceneOf(view, turn.agent_id), todo)) !== undefined,
    protectedChanged: (changes?.violations.length ?? 0) > 0,
    claimed: turn.claim !== undefined,
    substantiated: (changes?.work.files ?? 0) > 0 || resolves === true,
    changed: (changes?.work.files ?? 0) > 0,
    answered: turn.answered,
    reworded: turn.reworded,
    progress: turn.progress === undefined ? undefined : progressOf(view, todo, changes),
    voided: voided?.cause,
    rejected: review?.verdict === "rejected",
    outdated: terms !== Validation.termsOf(view.goal, todo),
    ...Validation.factsOf(todo, results),
  }
})

/** Whether the table would accept the work on the findings so far. It decides nothing: `judge` does. */
export function* wouldComplete(view: View, turn: Turn, findings: Findings): Steps<boolean> {
  const input = yield* inputOf(view, turn, yield* view.todo(turn.todo_id), [], findings)
  const { interpretation } = Machine.step(machine, { state: "bundle", memory: undefined }, input)
  return asksFor(interpretation, "MoveTodo")?.move === "Complete"
}

const remedies = {
  disarmed: "Undo the change to",
  left_out: "Have git track these, or do without them:",
  tick: "It is in",
}

const failedAttempt = Effect.fnUntraced(function* (
  { goal }: View,
  todo: Todo,
  summary: string,
  output: string | undefined,
  findings?: ReadonlyArray<string>,
): Checks<Pick<Judgement, "summary" | "move" | "failure">> {
  const fingerprint = digest([summary, `${output}`, ...(findings ?? [])].join("\n").replace(volatile, ""))
  const attempts = (todo.attempts ?? 0) + 1
  const repeated = attempts > 1 && todo.last_failure?.fingerprint === fingerprint
  const move = yield* enforceOn(todo, { _tag: "Fail", attempts, sameAsLast: repeated, limit: maxAttemptsOf(goal) })
  const told =
    repeated && move.decision !== "blocked"
      ? `${summary} The attempt before it failed in just the same way, so take another approach.`
      : summary
  const record = { summary: told, output: output ? Text.tail(output, 4000) : undefined, fingerprint, findings }
  return { summary, move, failure: { record, repeated } }
})

const enforceOn = (
  todo: Todo,
  input: TodoTypes["input"],
): Effect.Effect<Machine.Interpretation<TodoTypes>, LoopxError> =>
  Effect.map(enforce(todoMachine, "running", input, todo.todo_id), ({ interpretation }) => interpretation)

/** Work completes its todo only if both tables agree. A refusal is a failed attempt, so the agent hears the reason. */
const completion = Effect.fnUntraced(function* (
  view: View,
  todo: Todo,
  summary: string,
): Checks<Omit<Judgement, "rule">> {
  const input = { _tag: "Complete", by: "agent", gated: false, validated: true } as const
  const { interpretation: move } = yield* consult(todoMachine, "running", input)
  const { interpretation: last } =
    move.decision === "refuse"
      ? { interpretation: move }
      : yield* consult(machine, "validated_snapshot", { _tag: "Record" })
  return last.decision === "refuse"
    ? { ...(yield* failedAttempt(view, todo, last.observation, undefined)), refusal: last }
    : { summary, move, check: todo.validation_command }
})

const judgeIn = Effect.fnUntraced(function* (
  view: View,
  turn: Turn,
  todo: Todo | undefined,
  wrote: ReadonlyArray<string>,
  findings: Findings,
): Checks<Judgement> {
  const { ending, changes, results = {}, voided, review } = findings
  const rejection = review?.verdict === "rejected" ? review.findings : undefined
  const input = yield* inputOf(view, turn, todo, wrote, findings)
  const collected = yield* enforce(machine, "hypothesis", { _tag: "Collect" }, turn.turn_id)
  const { interpretation: rule } = yield* enforce(machine, collected.state, input, turn.turn_id)
  const failing = Validation.failureOf(results)
  const particulars = [
    rule.decision === "failed" &&
      failing &&
      `${failing.command === view.goal.setup_command ? "Its set-up " : ""}\`${Text.oneLine(failing.command, 100)}\` ${failing.exit_code === null ? "ran out of time" : `exits with ${failing.exit_code}`}.`,
    rule.decision === "failed" && voided && `${remedies[voided.cause]} ${listed(voided.paths)}.`,
    turn.blocker,
    rule.decision === "progressed" && turn.progress,
    findings.detail,
    changes?.violations.length && `Restored: ${changes.violations.slice(0, 10).join(", ")}.`,
  ]
  const summary = [rule.observation, ...particulars].filter(Boolean).join(" ")
  if (todo === undefined || isWithdrawn(turn, todo)) return { rule, summary }

  const move = asksFor(rule, "MoveTodo")?.move
  // A merge costs nothing, so one that is merely given back would begin again at once, for ever.
  if (turn.kind === "merge" && ending === undefined && (move ?? "Release") === "Release")
    return yield* cannotCarryOut(rule, rule.decision)
  switch (move) {
    case "Complete":
      return { rule, ...(yield* completion(view, todo, summary)) }
    case "Fail": {
      const output = failing?.output ?? (ending === "failed" ? findings.output : undefined)
      return { rule, ...(yield* failedAttempt(view, todo, summary, output, rejection)) }
    }
    case "Continue":
      return { rule, summary, move: yield* enforceOn(todo, { _tag: "Continue" }) }
    case "Block":
      return { rule, summary, move: yield* enforceOn(todo, { _tag: "Block", by: "agent" }) }
    case "Supersede": {
      const byLoopx = { by: "owner", replaced: false, writtenByOwner: false, lastAttempt: false } as const
      return { rule, summary, move: yield* enforceOn(todo, { _tag: "Supersede", ...byLoopx }) }
    }
    case "Release": {
      // Only a claim that the turn took is the turn's to give back. A refusal leaves it with the agent.
      const released = turn.took_claim ? yield* consult(todoMachine, "running", { _tag: "Release" }) : undefined
      return { rule, summary, move: released?.interpretation }
    }
    case undefined:
      return { rule, summary }
  }
})

/** `wrote` holds the kinds of event that the agent recorded during the turn. */
export const judge = Effect.fnUntraced(function* (
  view: View,
  turn: Turn,
  wrote: ReadonlyArray<string>,
  findings: Findings,
): Checks<Judgement> {
  const todo = yield* view.todo(turn.todo_id)
  const subject = { agentId: turn.agent_id, todo, paths: findings.changes?.paths }
  return yield* about(subject, judgeIn(view, turn, todo, wrote, findings))
})
