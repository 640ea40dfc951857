/** A goal's status as one screen of text. */
import { fstatSync } from "node:fs"
import { Text } from "@loopx/core"
import { Projections } from "@loopx/interpreter"
import { concernLine, dollars, gradeCounts, span, spentInWindow } from "@loopx/interpreter/internal"

type Goal = Projections.GoalStatus

export const phases: Readonly<Record<Goal["phase"], string>> = {
  paused: "paused",
  needs_you: "needs you",
  running: "running",
  closed: "closed",
  throttled: "at its cap",
  ready: "ready to run",
  waiting: "waiting",
}

/** A pipe has no width, and `process.stdout` would take milliseconds to say so. */
const width = (): number =>
  Math.max(60, Math.min((fstatSync(1).isCharacterDevice() && process.stdout.columns) || 100, 120))

/** A line that fits: `text` gives way to what stands before and after it. */
const fitted = (before: string, text: string, after = ""): string =>
  `${before}${Text.oneLine(text, Math.max(20, width() - before.length - after.length))}${after}`

/** Questions are shown whole, since the owner has to answer them. */
const wrapped = (before: string, text: string): ReadonlyArray<string> => {
  const room = width() - before.length
  const lines = text.match(new RegExp(`\\S.{0,${room - 1}}(?=\\s|$)|\\S{1,${room}}`, "gu")) ?? []
  return lines.map((line, index) => (index === 0 ? before : " ".repeat(before.length)) + line)
}

export const section = (title: string, lines: ReadonlyArray<string>, total = 0, shown = total): ReadonlyArray<string> =>
  lines.length === 0 ? [] : ["", total > shown ? `${title} (${shown} of ${total})` : title, ...lines]

export const needLines = (needs: Goal["needs_you"]): ReadonlyArray<string> =>
  needs.flatMap(({ todo_id, text, command }) => {
    const before = todo_id === null ? "  " : `  ${todo_id}  `
    return [...wrapped(before, text), ...(command === null ? [] : [`${" ".repeat(before.length)}$ ${command}`])]
  })

export const progress = ({ counts }: Pick<Goal, "counts">): string =>
  counts.done + counts.open === 0 ? "no todos" : `${counts.done} of ${counts.done + counts.open} done`

const heldLine = ({ todo_id, text, kind, reason, until }: Goal["held"][number], at: string): string => {
  const left = until === null ? undefined : Date.parse(until) - Date.parse(at)
  const when = left === undefined ? reason : left > 0 ? `due in ${span(left)}` : "due now"
  return fitted(`  ${todo_id}  `, text, `  (${kind}${when ? `: ${Text.oneLine(when, 36)}` : ""})`)
}

/** What each agent does next, unless the sections above have said it. */
const verdictLines = ({ agents, needs_you, phase }: Goal): ReadonlyArray<string> => {
  const said = new Set(needs_you.map(({ command }) => command))
  const open = agents.filter(
    ({ rule, next_command }) => rule !== "busy" && (next_command === null || !said.has(next_command)),
  )
  const alike = Map.groupBy(open, ({ reason, todo_id, should_run }) =>
    should_run && todo_id ? `${todo_id} can run now.` : reason,
  )
  return [...alike].slice(0, 3).flatMap(([reason, [first, ...others]]) => {
    const who =
      agents.length > others.length + 1 ? `${[first, ...others].map((each) => each?.agent_id).join(", ")}: ` : ""
    const command = phase === "closed" ? null : first?.next_command
    return [...wrapped("", `${who}${reason}`), ...(command ? [`$ ${command}`] : [])]
  })
}

export const goalScreen = (goal: Goal): string => {
  const { counts, quota, at, needs_you, next, held, delivered } = goal
  const grades = gradeCounts(goal.grades)
  const verdicts = verdictLines(goal)
  const gradeWidth = Math.max(...delivered.map(({ grade }) => grade.length))
  return [
    fitted(`${goal.goal_id}: `, goal.objective),
    [
      phases[goal.phase],
      progress(goal) + (grades && ` (${grades})`),
      counts.suggested > 0 && `${counts.suggested} suggested`,
    ]
      .filter(Boolean)
      .join(", "),
    ...(goal.projection.state === "gap" ? [`Incomplete: ${goal.projection.reason}`] : []),
    ...section("Needs you", needLines(needs_you), counts.questions + counts.reminders, needs_you.length),
    ...section(
      "Read first",
      (goal.to_read?.todos ?? []).flatMap(({ todo_id, text, concerns = [] }) => [
        fitted(`  ${todo_id}  `, text),
        ...concerns.slice(0, 3).map((each) => fitted("    ", concernLine(each))),
      ]),
      goal.to_read?.count,
      goal.to_read?.todos.length,
    ),
    ...section(
      "Host",
      (goal.troubles ?? []).flatMap(({ text, needs_owner }) => (needs_owner ? [] : wrapped("  ", text))),
    ),
    ...section(
      "Running",
      goal.running.map(({ todo_id, turn_id, text, agent_id, started_at, usage }) =>
        fitted(
          `  ${todo_id ?? turn_id}  `,
          text ?? "Planning",
          `  (${agent_id}, ${span(Date.parse(at) - Date.parse(started_at))}, ${dollars(usage.cost_usd)})`,
        ),
      ),
    ),
    ...section(
      "Next",
      next.map(({ todo_id, text, after }) => {
        const evident = after === null || [...next, ...goal.running].some((other) => other.todo_id === after)
        return fitted(`  ${todo_id}  `, text, evident ? "" : `  (after ${after})`)
      }),
      counts.ready + counts.waiting - goal.running.filter(({ kind }) => kind === "deliver").length,
      next.length,
    ),
    ...section(
      "On hold",
      held.map((todo) => heldLine(todo, at)),
      counts.blocked + counts.deferred + counts.monitors,
      held.length,
    ),
    ...section(
      "Delivered",
      delivered.map(({ todo_id, text, grade, proof, completed_at }) =>
        fitted(
          `  ${todo_id}  ${grade.padEnd(gradeWidth)}  `,
          text,
          `  (${proof ? `proof ${proof}, ` : ""}${span(Date.parse(at) - Date.parse(completed_at))} ago)`,
        ),
      ),
      counts.done,
      delivered.length,
    ),
    "",
    spentInWindow(quota),
    ...(verdicts.length > 0 ? ["", ...verdicts] : []),
  ].join("\n")
}

/** One of several goals: a line, and whatever needs the owner. */
export const goalBrief = (goal: Goal): string => {
  const { quota, running, next } = goal
  const [now] = running
  return [
    `${goal.goal_id}: ${phases[goal.phase]}, ${progress(goal)}, ${dollars(quota.cost_usd)} of ${dollars(quota.max_cost_usd)}`,
    ...needLines(goal.needs_you.slice(0, 2)),
    ...(goal.troubles ?? []).flatMap(({ text, needs_owner }) => (needs_owner ? [] : [fitted("  ", text)])),
    ...(now ? [fitted("  Running: ", now.text ?? "Planning")] : []),
    ...(!now && next[0] && goal.phase === "ready" ? [fitted("  Next: ", next[0].text)] : []),
  ].join("\n")
}
