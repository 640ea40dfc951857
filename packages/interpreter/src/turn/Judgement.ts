/** What a turn left behind, put to the evidence and todo tables. It writes nothing. */
import { Effect } from "effect"
import { type Machine, Text } from "@loopx/core"
import { review } from "../facts/Direction.ts"
import { permissionHold, sceneOf, wholeGates } from "../facts/Holds.ts"
import * as Validation from "../facts/Validation.ts"
import { type Types, machine } from "../machines/EvidenceMachine.ts"
import { consult } from "../machines/Rules.ts"
import { type Types as TodoTypes, machine as todoMachine } from "../machines/TodoMachine.ts"
import { digest } from "../model/Digest.ts"
import type { Citation, Usage } from "../model/Fields.ts"
import { type Todo, workOf } from "../model/Todo.ts"
import type { Ending, Intervention, Turn } from "../model/Turn.ts"
import type { Steps } from "../store/Rows.ts"
import type { View } from "../store/View.ts"
import type { Changes, Merge } from "../workspace/Workspace.ts"

/** What a harness says about the agent's part of a turn. */
export interface Report {
  /** Default: `completed`. */
  readonly ending?: Ending | undefined
  /** The cause of any other ending. */
  readonly detail?: string | undefined
  /** The whole turn's. loopx measures the time itself. */
  readonly usage?: Partial<Omit<Usage, "time_ms">> | undefined
  /** The end of what the agent said and printed. */
  readonly output?: string | undefined
  readonly interventions?: ReadonlyArray<Intervention> | undefined
}

/** Where validated work went. */
export type Landing =
  | Merge
  | { readonly result: "kept"; readonly commit: string | undefined }
  | { readonly result: "review"; readonly commit: string; readonly rule: Citation }

/** The report, and what loopx saw for itself. */
export interface Findings extends Report {
  readonly changes?: Changes | undefined
  readonly results?: Validation.Results | undefined
  /** Some of the evidence in the agent's claim exists. */
  readonly resolves?: boolean | undefined
  /** The commit that was to be merged, and the checks' results on the merged files. */
  readonly commit?: string | undefined
  readonly mergedResults?: Validation.Results | undefined
  readonly landing?: Landing | undefined
  readonly parkedRef?: string | undefined
}

export interface Judgement {
  readonly rule: Machine.Interpretation<Types>
  /** The rule's words, with the particulars. */
  readonly summary: string
  readonly todo: Todo | undefined
  /** The todo is no longer this turn's to change. */
  readonly withdrawn: boolean
  /** For a failed attempt at a todo. */
  readonly failure?: {
    readonly record: NonNullable<Todo["last_failure"]>
    readonly rule: Machine.Interpretation<TodoTypes>
    readonly repeated: boolean
  }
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
  const { interpretation: now } = yield* review(view, scene.agents, scene.handoffs, agent)
  const sameTrigger = turn.rules.some(({ machine, rule }) => machine === now.machine && rule === now.rule)
  // With still nothing to work on, trading one trigger for another is no plan.
  const stands = now.decision === "replan" && (sameTrigger || view.count("work") === 0)
  return {
    gated: (yield* wholeGates(scene)).length > 0,
    result: stands ? "none" : wrote.length > 0 ? "material" : "unchanged",
  }
})

const inputOf = Effect.fnUntraced(function* (
  view: View,
  turn: Turn,
  todo: Todo | undefined,
  wrote: ReadonlyArray<string>,
  { ending = "completed", changes, results = {}, resolves }: Findings,
): Steps<Types["input"]> {
  if (todo === undefined || turn.kind === "observe")
    return { _tag: "JudgeErrand", ending, ...(yield* errandOf(view, turn, todo, wrote)) }
  const withdrawn = isWithdrawn(turn, todo)
  if (turn.kind === "merge") return { _tag: "JudgeMerge", ending, withdrawn }
  return {
    _tag: "Judge",
    ending,
    withdrawn,
    blocker: turn.blocker !== undefined,
    gated: (yield* permissionHold(yield* sceneOf(view, turn.agent_id), todo)) !== undefined,
    protectedChanged: (changes?.violations.length ?? 0) > 0,
    claimed: turn.claim !== undefined,
    substantiated: (changes?.work.files ?? 0) > 0 || resolves === true,
    ...Validation.factsOf(todo, results),
  }
})

/** `wrote` holds the kinds of event that the agent recorded during the turn. */
export const judge = Effect.fnUntraced(function* (
  view: View,
  turn: Turn,
  wrote: ReadonlyArray<string>,
  findings: Findings,
): Steps<Judgement> {
  const { ending = "completed", changes, results = {} } = findings
  const todo = yield* view.todo(turn.todo_id)
  const withdrawn = todo !== undefined && isWithdrawn(turn, todo)
  const input = yield* inputOf(view, turn, todo, wrote, findings)
  const collected = yield* consult(machine, "hypothesis", { _tag: "Collect" })
  const { interpretation: rule } = yield* consult(machine, collected.state, input)
  const failing = Validation.failureOf(results)
  const particulars = [
    rule.decision === "failed" &&
      failing &&
      `\`${Text.oneLine(failing.command, 100)}\` ${failing.exit_code === null ? "ran out of time" : `exits with ${failing.exit_code}`}.`,
    turn.blocker,
    findings.detail,
    changes?.violations.length && `Restored: ${changes.violations.slice(0, 10).join(", ")}.`,
  ]
  const summary = [rule.observation, ...particulars].filter(Boolean).join(" ")
  if (rule.decision !== "failed" || todo === undefined || withdrawn) return { rule, summary, todo, withdrawn }

  const output = failing?.output ?? (ending === "failed" ? findings.output : undefined)
  const fingerprint = digest(`${summary}\n${output}`.replace(volatile, ""))
  const repeated = (todo.attempts ?? 0) > 0 && todo.last_failure?.fingerprint === fingerprint
  const failed = yield* consult(todoMachine, "running", {
    _tag: "Fail",
    attempts: (todo.attempts ?? 0) + 1,
    sameAsLast: repeated,
  })
  const told =
    repeated && failed.state !== "blocked"
      ? `${summary} The attempt before it failed in just the same way, so take another approach.`
      : summary
  const record = { summary: told, output: output ? Text.tail(output, 4000) : undefined, fingerprint }
  return { rule, summary, todo, withdrawn, failure: { record, rule: failed.interpretation, repeated } }
})

export const blocks = ({ rule, failure }: Judgement): boolean =>
  rule.decision === "blocked" || failure?.rule.decision === "blocked"
