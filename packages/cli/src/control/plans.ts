/** The flags that say how to read a plan, and what an import did, in words. */
import { Text } from "@loopx/core"
import { PlanRecord, Plans, type Todo, type Todos } from "@loopx/interpreter"
import { Flag } from "effect/cli"
import { optional } from "../shell/command.ts"
import { textFlag } from "../shell/flags.ts"
import { indent, lines, plural } from "./words.ts"

export const planFlags = {
  independent: optional(
    Flag.Boolean("independent"),
    "Items do not wait for the one before; --no-independent takes it back",
  ),
  format: optional(
    Flag.withMetavar(Flag.Literals("plan-format", PlanRecord.fields.format.literals), "FORMAT"),
    "How to read the plan, where the guess is wrong",
  ),
  tag: textFlag("plan-tag", "NAME", "Which of Task Master's lists to read (default: master)"),
}

const formatNames: Record<Plans.Format, string> = {
  checklist: "a checklist",
  "spec-kit": "spec-kit's tasks",
  kiro: "Kiro's tasks",
  openspec: "OpenSpec's tasks",
  ralph: "a checklist with priority headings",
  headings: "a plan of numbered headings",
  roadmap: "a plain list",
  boxes: "a list of boxes",
  prd: "Ralph's prd.json",
  taskmaster: "Task Master's tasks",
  beads: "beads' issues",
  backlog: "Backlog.md's tasks",
}

export const describeReading = ({ format, unit = "", notes }: Omit<Todos.Imported, "added">): string =>
  lines(
    format && `Read as ${formatNames[format]} (--plan-format ${format}). A todo is ${Text.oneLine(unit, 200)}.`,
    ...notes.map((note) => `Note: ${Text.oneLine(note, 600)}`),
  )

export const describeChanges = (changes: ReadonlyArray<Plans.Change> = []): string | undefined =>
  changes.length === 0
    ? undefined
    : changes
        .map(({ todo_id = "plan", kind, summary }) => indent(`${todo_id}  ${kind.padEnd(8)}  ${summary}`))
        .join("\n")

/** All but the list of new todos. */
export const describeImport = (imported: Omit<Todos.Imported, "added">, added: ReadonlyArray<Todo>): string => {
  const { known, changes = [] } = imported
  const count = (status: string) => added.filter((todo) => todo.status === status).length
  const checked = added.filter((todo) => todo.validation_command ?? todo.proposed_command).length
  const withCriteria = added.filter((todo) => todo.criteria).length
  const states = [
    checked > 0 && `${checked} with a check`,
    withCriteria > 0 && `${withCriteria} with acceptance criteria`,
    count("done") > 0 && `${count("done")} done`,
    count("suggested") > 0 && `${count("suggested")} optional, which run only after \`loopx todo promote\``,
  ].filter(Boolean)
  return lines(
    describeReading(imported),
    `Added ${plural(added.length, "todo")}${states.length > 0 ? ` (${states.join("; ")})` : ""}.` +
      (known > 0 ? ` ${known} ${known === 1 ? "was" : "were"} imported before.` : "") +
      (known > 0 && changes.length === 0 && added.length === 0 ? " Nothing changed." : ""),
    describeChanges(changes),
  )
}
