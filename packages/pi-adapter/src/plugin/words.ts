/** A goal as the plugin shows it. */
import { Text } from "@loopx/core"
import { Projections } from "@loopx/interpreter"
import { dollars, gradeCounts, spentInWindow } from "@loopx/interpreter/internal"

type Goal = Projections.GoalStatus

const progress = ({ counts }: Goal): string => `${counts.done}/${counts.done + counts.open} done`

/** `working`: this conversation takes the goal's turns. */
export const statusLine = (goal: Goal, working: boolean): string => {
  const { phase, running, counts, quota } = goal
  const [turn] = running
  const doing = turn ? `on ${Text.oneLine(turn.text ?? "planning", 30)}` : phase.replace("needs_you", "needs you")
  return [
    `loopx ${doing}`,
    progress(goal),
    `${dollars(quota.cost_usd)} of ${dollars(quota.max_cost_usd)}`,
    counts.questions > 0 ? "/loopx answer" : phase === "ready" && !working && "/loopx start",
  ]
    .filter(Boolean)
    .join(" · ")
}

const section = (title: string, lines: ReadonlyArray<string>): ReadonlyArray<string> =>
  lines.length === 0 ? [] : [title, ...lines.map((line) => `  ${line}`)]

export const statusScreen = (goal: Goal): string => {
  const row = (id: string | null, text: string, note?: string | null): string =>
    `${id === null ? "" : `${id}  `}${Text.oneLine(text, 100)}${note ? ` (${Text.oneLine(note, 60)})` : ""}`
  const grades = gradeCounts(goal.grades)
  const needs = goal.needs_you.map(({ kind, todo_id, text, command }) =>
    kind === "question" ? `${todo_id}  ${text} (/loopx answer)` : row(todo_id, text, command),
  )
  return [
    `${goal.goal_id}: ${Text.oneLine(goal.objective, 200)}`,
    `${progress(goal)}${grades && ` (${grades})`}`,
    ...section("Needs you", needs),
    ...section(
      "Running",
      goal.running.map(({ todo_id, text, agent_id }) => row(todo_id, text ?? "Planning", agent_id)),
    ),
    ...section(
      "Next",
      goal.next.map(({ todo_id, text }) => row(todo_id, text)),
    ),
    ...section(
      "On hold",
      goal.held.map(({ todo_id, text, kind, reason }) => row(todo_id, text, reason ?? kind)),
    ),
    ...section(
      "Delivered",
      goal.delivered.map(({ todo_id, text, grade }) => row(todo_id, text, grade)),
    ),
    spentInWindow(goal.quota),
    ...new Set(goal.agents.slice(0, 3).map(({ reason }) => reason)),
  ].join("\n")
}
