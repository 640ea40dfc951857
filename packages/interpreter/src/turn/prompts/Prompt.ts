/** What an agent is told at the start of a turn. */
import { Context, Effect, Layer } from "effect"
import { Text } from "@loopx/core"
import { goalCommandFor } from "../../facts/Validation.ts"
import { maxAttemptsOf, progressTurnsLeft } from "../../model/Attempts.ts"
import type { Goal } from "../../model/Goal.ts"
import { isProjectFile } from "../../model/PlanRecord.ts"
import type { Todo } from "../../model/Todo.ts"
import type { Briefing } from "./Briefing.ts"
import { toPlan } from "./PlanningPrompt.ts"
import { type Part, ask, bullets, continued, printed, section } from "./PromptParts.ts"
import { reportingWithTools } from "./ToolPrompt.ts"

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
    guarded.length > 0 && `Do not change: ${guarded.join(", ")}. If the todo needs it, ask the owner first.`,
    todo.allowed_paths && `The owner lets this todo change: ${todo.allowed_paths.join(", ")}.`,
    goal.reviewed && "A reviewer reads your change, and sends it back unless all of the todo is done.",
  ]
}

const aboutEarlierTurns = ({ goal, progress, lastTurn }: Briefing, todo: Todo): ReadonlyArray<Part> => {
  const { last_failure: failure, attempts = 0 } = todo
  const said = lastTurn?.blocker ?? lastTurn?.claim?.note
  return [
    section(
      "Progress so far (those edits are kept: `git status` shows them)",
      bullets(progress.map(continued)),
      lastTurn?.reworded && "The todo was reworded during the last turn. Make the edits fit what it says now.",
    ),
    failure &&
      section(
        attempts > 0
          ? `The last attempt failed (this is attempt ${attempts + 1} of ${maxAttemptsOf(goal)}, and the earlier edits are kept)`
          : "An earlier try failed",
        failure.summary,
        bullets(failure.findings),
        todo.parked_ref &&
          attempts === 0 &&
          `Its edits were taken back. Read them with \`git show ${todo.parked_ref}\`.`,
        printed(failure.output),
      ),
    section(
      "The last words of the agent before you",
      said && Text.oneLine(said, 2000),
      lastTurn?.output !== failure?.output && printed(lastTurn?.output),
    ),
  ]
}

const toDeliver = (briefing: Briefing, todo: Todo): ReadonlyArray<Part> => {
  const { goal, vision, mustAdvance, unfinished, unlisted } = briefing
  const { validation_command: own } = todo
  // The check has a section of its own, and can be long.
  const context = (todo.context ?? "")
    .split("\n")
    .filter((line) => line !== `check: \`${own}\``)
    .join("\n")
    .trimEnd()
  const inContext = context.replace(/\s+/g, " ")
  const criteria = bullets(todo.criteria?.filter((criterion) => !inContext.includes(criterion.replace(/…$/, ""))))
  const turnsLeft = progressTurnsLeft(goal, todo)
  const shared = goalCommandFor(goal, todo)
  return [
    section(
      "Still to come, in other turns",
      bullets([...unfinished, unlisted.unfinished > 0 && `and ${unlisted.unfinished} more`]),
    ),
    section(
      `Your todo (${todo.todo_id})`,
      todo.text,
      context && `\n${context}`,
      criteria && `\nIt also has to meet:\n${criteria}`,
    ),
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
    ...aboutEarlierTurns(briefing, todo),
    section(
      "Reporting",
      "Do only this todo. Leave your changes uncommitted, even where the plan says to commit: loopx checks and commits them. Never run `git clean -x`, which deletes its records.",
      `Before you claim it, ${(own ?? shared) ? "run the checks yourself, and " : ""}read the todo again and see that every part of it is done.`,
      bullets([
        "When it is done: `loopx todo complete --evidence FILE --note SUMMARY`, then stop. FILE is a file that shows the work, such as its test.",
        turnsLeft > 0 &&
          `If it is too much for one turn: \`loopx todo progress --note WHAT_IS_DONE_AND_LEFT\`, then stop. Your edits are kept for the next turn. This todo may do so ${turnsLeft === 1 ? "once more" : `${turnsLeft} more times`}.`,
        "If you cannot finish it: `loopx todo block --reason REASON`, then stop.",
        ask,
        "To ask for leave to change a protected path: `loopx gate open --text WHY --allow-path PATH`, then stop.",
        "If you learned something that would save a later turn time, such as a trap or how to run something: `loopx note TEXT`.",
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

const aboutPlan = (plan: Briefing["plan"]): Part =>
  plan &&
  section(
    "The plan",
    isProjectFile(plan.file) &&
      `The goal's todos come from \`${plan.file}\`. Do not edit or tick it: loopx keeps the record of what is done.`,
    plan.beside && `Read what you need of the files beside it: ${plan.beside.join(", ")}.`,
    plan.rules && `What it says for all todos:\n\n${plan.rules}`,
    plan.success_criteria && `\n### When the whole plan is done\n${bullets(plan.success_criteria)}`,
  )

const aboutNotes = ({ goal, todo }: Briefing): ReadonlyArray<Part> => {
  const notes = [
    ...(goal.notes ?? []),
    ...(todo?.notes ?? []).map((note) => ({ ...note, text: `For this todo: ${note.text}` })),
  ]
  const texts = (byOwner: boolean) =>
    notes.filter(({ by }) => (by === undefined) === byOwner).map(({ text }) => continued(text))
  return [
    section("Standing instructions from the owner", goal.instructions),
    section("From the owner", bullets([...(goal.answers ?? []), ...(todo?.answers ?? []), ...texts(true)])),
    section("What earlier agents learned (their word, not the owner's)", bullets(texts(false))),
  ]
}

const partsOf = (briefing: Briefing): ReadonlyArray<Part> => {
  const { goal, todo, vision, delivered, unlisted } = briefing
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
    aboutPlan(briefing.plan),
    section(
      "Delivered by earlier turns",
      bullets([unlisted.done > 0 && `${unlisted.done} done before these or by the owner`, ...delivered]),
    ),
    ...aboutNotes(briefing),
    ...(todo === undefined ? toPlan(briefing) : todo.monitor ? toObserve(todo) : toDeliver(briefing, todo)),
  ]
}

const textOf = (parts: ReadonlyArray<Part>): string => `${parts.filter(Boolean).join("\n\n")}\n`

/** Writes a turn's prompt. `standard` is the one that loopx would send. */
export type Writer = (briefing: Briefing, standard: string) => Effect.Effect<string>

/** The service that writes prompts. Replace it with `Layer.succeed(Prompt.Writer, yours)`. */
export const Writer: Context.Reference<Writer> = Context.Reference<Writer>("@loopx/interpreter/Prompt", {
  defaultValue: () => (_, standard) => Effect.succeed(standard),
})

export const render = (briefing: Briefing): Effect.Effect<string> =>
  Writer.use((write) => write(briefing, textOf(partsOf(briefing))))

/** The standard prompt for a model that has `AgentTools` and no shell. */
export const layerTools: Layer.Layer<never> = Layer.succeed(Writer, (briefing) =>
  // Only the last part, on reporting, names commands.
  Effect.succeed(textOf(partsOf(briefing).with(-1, reportingWithTools(briefing)))),
)
