/** Questions and their answers, as a person reads them. */
import { Text } from "@loopx/core"
import type { Gates } from "@loopx/interpreter"
import { condition, todoTable } from "./todos.ts"
import { fields, indent, lines, moment } from "./words.ts"

const reach = ({ gate, holds }: Gates.Question): ReadonlyArray<string> => {
  const todos = holds.map(({ todo_id, text }) => `${todo_id}  ${Text.oneLine(text, 72)}`)
  if (gate.global_gate) return ["the whole goal", ...todos]
  if (todos.length > 0) return todos
  if (gate.decision_scope) return ["any todo that needs this scope; none does yet"]
  return [gate.blocks_agent ? `all work of agent ${gate.blocks_agent}` : "the whole goal"]
}

const lastLines = (text: string): string => Text.tail(text.trimEnd().split("\n").slice(-8).join("\n"), 800)

export const describeQuestion = (question: Gates.Question, withGoal: boolean): string => {
  const { gate, goal_id, asking } = question
  return lines(
    `${gate.todo_id}${withGoal ? ` of ${goal_id}` : ""}, asked ${moment(gate.created_at)}` +
      (gate.created_by ? ` by ${gate.created_by}` : ""),
    indent(gate.text),
    fields([
      ["Holds", reach(question)],
      ["Scope", gate.decision_scope],
      ["Deferred", !asking && gate.resume_when && `until ${condition(gate.resume_when)}`],
      ["Context", gate.context && lastLines(gate.context)],
    ]),
  )
}

export const describeQuestions = (questions: ReadonlyArray<Gates.Question>, withGoal: boolean): string => {
  const [first] = questions
  if (first === undefined) return "No open questions."
  const which = `${first.gate.todo_id}${withGoal ? ` --goal-id ${first.goal_id}` : ""}`
  return lines(
    ...questions.map((question) => `${describeQuestion(question, withGoal)}\n`),
    `Answer with: loopx gate approve ${which} [--answer TEXT] (or reject, defer)`,
  )
}

export const describeDecision = ({ gate, changed }: Gates.Decided): string => todoTable([gate, ...changed])
