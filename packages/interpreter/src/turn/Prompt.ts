/** What an agent is told at the start of a turn. Each turn is a new session, so this has to be complete. */
import { Context, Effect } from "effect"
import { Text } from "@loopx/core"
import type { Decision } from "../facts/Decision.ts"
import { isInForce } from "../facts/Direction.ts"
import { goalCommandFor } from "../facts/Validation.ts"
import { maxAttempts } from "../machines/TodoMachine.ts"
import type { Vision } from "../model/Agent.ts"
import type { Goal } from "../model/Goal.ts"
import type { Todo } from "../model/Todo.ts"
import type { Steps } from "../store/Rows.ts"
import type { View } from "../store/View.ts"

/** What loopx knows that the agent should. */
export interface Briefing {
  readonly goal: Goal
  /** Left out for a planning turn. */
  readonly todo: Todo | undefined
  readonly vision: Vision | undefined
  /** Why a plan is needed. */
  readonly trigger: string | undefined
  /** What this turn has to advance, after turns that only touched the surface. */
  readonly mustAdvance: string | undefined
  /** The latest deliveries, oldest first. */
  readonly delivered: ReadonlyArray<string>
  /** For a planning turn: what is on the list. */
  readonly unfinished: ReadonlyArray<string>
  readonly failedPlans: number
}

export const briefingOf = Effect.fnUntraced(function* (
  view: View,
  { agent, obligation, action }: Decision,
  todo: Todo | undefined,
): Steps<Briefing> {
  const turns = view.count("done") === 0 ? [] : yield* view.turns({ limit: todo ? 6 : 30 })
  const lanes = todo ? [] : (["ready", "waiting", "blocked", "deferred", "polled", "observed"] as const)
  const listed = (yield* Effect.forEach(lanes, (lane) => view.lane(lane, { limit: 20 }))).flat()
  return {
    goal: view.goal,
    todo,
    vision: isInForce(agent.vision) ? agent.vision : undefined,
    trigger: obligation?.rule.observation,
    mustAdvance: action === "outcome_floor_recovery" ? view.goal.must_advance : undefined,
    delivered: turns
      .filter((turn) => turn.outcome === "delivered" && !turn.rolled_back)
      .map(({ title, claim }) => `${title}${claim?.note ? ` (${Text.oneLine(claim.note, 200)})` : ""}`)
      .toReversed(),
    unfinished: listed.map(
      (each) => `${each.todo_id} (${each.monitor ? "monitor" : each.status}): ${Text.oneLine(each.text)}`,
    ),
    failedPlans: agent.replan_attempts ?? 0,
  }
})

export type Part = string | false | undefined

export const section = (title: string, ...parts: ReadonlyArray<Part>): Part =>
  parts.some(Boolean) && `## ${title}\n${parts.filter(Boolean).join("\n")}`

export const bullets = (items: ReadonlyArray<Part> = []): string =>
  items
    .filter(Boolean)
    .map((item) => `- ${item}`)
    .join("\n")

/** Indented, so that nothing a command printed reads as part of the prompt's own structure. */
const printed = (output: string | undefined): Part => output && `\n${Text.tail(output, 4000).replace(/^/gm, "    ")}`

const ask = "To ask the owner for a decision or a permission: `loopx gate open --text QUESTION`, then stop."

const aboutTests = (goal: Goal, todo: Todo): ReadonlyArray<Part> => {
  const isChecked = (todo.validation_command ?? goal.validation_command) !== undefined
  const guarded = [
    ...(goal.protect ?? []),
    goal.freeze_tests && "the tests that exist",
    isChecked && "the scripts that the checks run",
  ].filter(Boolean)
  return [
    isChecked && "Where you change behaviour, add a test that fails without your change.",
    isChecked &&
      !goal.freeze_tests &&
      "You may change an existing test where the todo needs it. Give the reason in your note. Never skip, weaken or delete one to get a pass.",
    guarded.length > 0 &&
      `Do not change: ${guarded.join(", ")}. If the todo needs it, ask first: \`loopx gate open --text WHY --allow-path PATH\`, then stop.`,
    todo.allowed_paths && `The owner lets this todo change: ${todo.allowed_paths.join(", ")}.`,
    goal.reviewed && "A reviewer reads your change, and sends it back unless all of the todo is done.",
  ]
}

const toDeliver = ({ goal, vision, mustAdvance }: Briefing, todo: Todo): ReadonlyArray<Part> => {
  const { validation_command: own, last_failure: failure, attempts = 0 } = todo
  const shared = goalCommandFor(goal, todo)
  return [
    section(`Your todo (${todo.todo_id})`, todo.text, todo.context && `\n${todo.context}`),
    section(
      "What has to advance",
      mustAdvance && `Recent turns only touched the surface. This one has to advance: ${mustAdvance}`,
    ),
    section(
      "How it is checked",
      bullets([
        own && `loopx runs \`${own}\` when you stop. It has to pass.`,
        shared && `\`${shared}\` passed before this work began, and has to stay green.`,
        !own && !shared && "No command checks it. Your claim counts only with a change, or with evidence that exists.",
        ...aboutTests(goal, todo),
      ]),
    ),
    failure &&
      section(
        attempts > 0
          ? `The last attempt failed (this is attempt ${attempts + 1} of ${maxAttempts}, and the earlier edits are kept)`
          : "An earlier try failed",
        failure.summary,
        bullets(failure.findings),
        todo.parked_ref &&
          attempts === 0 &&
          `Its edits were taken back. Read them with \`git show ${todo.parked_ref}\`.`,
        printed(failure.output),
      ),
    section(
      "Reporting",
      "Do only this todo. Leave your changes uncommitted: loopx checks and commits them. Never run `git clean -x`, which deletes its records.",
      bullets([
        "When it is done: `loopx todo complete --evidence FILE --note SUMMARY`, then stop.",
        "If you cannot finish it: `loopx todo block --reason REASON`, then stop.",
        ask,
        "For other work that you notice: `loopx todo suggest --text TEXT`.",
        vision &&
          "Before you stop, confirm your vision with `loopx refresh-state --unchanged-reason WHY`, or change it with `--vision-summary TEXT`.",
      ]),
    ),
  ]
}

const toObserve = ({ todo_id, text, context, monitor }: Todo): ReadonlyArray<Part> => [
  section(
    `Look at this, and change no file (${todo_id})`,
    text,
    monitor?.target_key && `Target: ${monitor.target_key}`,
    context,
  ),
  section("The last result", printed(monitor?.last_result)),
  section(
    "Reporting",
    bullets([
      `Say what you see: \`loopx monitor poll --todo-id ${todo_id} --result TEXT\`. If nothing has changed, repeat the last result word for word.`,
      ask,
    ]),
  ),
]

const toPlan = ({ goal, vision, trigger, unfinished, failedPlans }: Briefing): ReadonlyArray<Part> => [
  section(
    "Plan, and change no file",
    trigger,
    failedPlans > 0 &&
      "The last planning turn did not resolve this. Only what you record with the commands below counts.",
    goal.acceptance_command && `The goal closes when \`${goal.acceptance_command}\` passes.`,
    goal.acceptance?.passed === false && printed(goal.acceptance.output),
  ),
  section("On the list", bullets(unfinished)),
  section(
    "Reporting",
    bullets([
      "Add each step, in order and small enough for one turn: `loopx todo add --text TEXT`.",
      goal.allow_agent_commands &&
        "Give each a check that fails now and passes when it is done: `--validation-command CMD`.",
      unfinished.length > 0 && "Drop what is no longer wanted: `loopx todo supersede --todo-id ID --reason WHY`.",
      vision &&
        "Then record the replan: `loopx refresh-state --unchanged-reason WHY`, or with `--vision-summary TEXT` if the vision changes.",
      vision &&
        "If the todos and the vision stand as they are, add `--path-outcome continue --evidence REF`, or `--path-outcome wait --evidence REF` to wait on a monitor or an answer.",
      goal.acceptance_command === undefined &&
        "If the objective is met and nothing follows: `loopx refresh-state --no-follow-up`.",
      ask,
    ]),
  ),
]

const promptOf = (briefing: Briefing): string => {
  const { goal, todo, vision, delivered } = briefing
  const { vision_summary, role_scope, acceptance_summary, replan_trigger_summary } = vision?.packet ?? {}
  return [
    "You are taking one turn at a longer goal. Nobody is watching, so do not wait for replies.",
    section("Objective", goal.objective),
    section(
      "Your vision",
      vision_summary,
      role_scope && `Your role: ${role_scope}`,
      acceptance_summary && `Met when: ${acceptance_summary}`,
      replan_trigger_summary && `Open gap: ${replan_trigger_summary}`,
      vision?.dream && `Proposed change: ${vision.dream}`,
    ),
    section("Delivered by earlier turns", bullets(delivered)),
    section("From the owner", bullets([...(goal.answers ?? []), ...(todo?.answers ?? [])])),
    ...(todo === undefined ? toPlan(briefing) : todo.monitor ? toObserve(todo) : toDeliver(briefing, todo)),
  ]
    .filter(Boolean)
    .join("\n\n")
    .concat("\n")
}

/** Writes a turn's prompt. `standard` is the one that loopx would send. */
export type Writer = (briefing: Briefing, standard: string) => Effect.Effect<string>

/** The service that writes prompts. Replace it with `Layer.succeed(Prompt.Writer, yours)`. */
export const Writer: Context.Reference<Writer> = Context.Reference<Writer>("@loopx/interpreter/Prompt", {
  defaultValue: () => (_, standard) => Effect.succeed(standard),
})

export const render = (briefing: Briefing): Effect.Effect<string> =>
  Writer.use((write) => write(briefing, promptOf(briefing)))
