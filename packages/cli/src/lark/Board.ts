/** The board's columns, and the writes that make a table match the todos. */
import { InvalidInput } from "@loopx/core"
import { Grade, Priority, type Projections } from "@loopx/interpreter"
import { Effect, Predicate } from "effect"
import type { Cells, Field, NewField, Row } from "./Client.ts"

const types = { text: 1, "single select": 3, date: 5 }

export interface Column {
  readonly name: string
  readonly type: keyof typeof types
  /** Made with the field, so that a Kanban view has its lanes in this order. Lark adds others as they come. */
  readonly options?: ReadonlyArray<string>
  readonly value: (todo: Projections.PublicTodo, goalId: string) => string | number | null
}

const kinds: Record<Projections.PublicTodo["task_class"], string> = {
  advancement_task: "work",
  continuous_monitor: "monitor",
  user_gate: "question",
  user_action: "reminder",
  blocker: "blocker",
}

export const keyField = "loopx key"

const keyOf = (todo: Projections.PublicTodo, goalId: string): string => `${goalId}/${todo.todo_id}`

const details: ReadonlyArray<Column> = [
  {
    name: "Status",
    type: "single select",
    options: ["needs you", "open", "running", "blocked", "deferred", "done", "superseded"],
    value: ({ status, state, task_class }) => {
      if (status === "open" && (task_class === "user_gate" || task_class === "user_action")) return "needs you"
      return state === "running" ? state : status
    },
  },
  { name: "Priority", type: "single select", options: Priority.literals, value: (todo) => todo.priority },
  { name: "Kind", type: "single select", options: Object.values(kinds), value: (todo) => kinds[todo.task_class] },
  { name: "Agent", type: "text", value: (todo) => todo.claimed_by },
  { name: "Grade", type: "single select", options: Grade.literals, value: (todo) => todo.grade },
  { name: "Goal", type: "text", value: (_, goalId) => goalId },
  // Whole seconds, so that a table that keeps no finer time does not look changed at every sync.
  { name: "Updated", type: "date", value: (todo) => Math.floor(Date.parse(todo.updated_at) / 1000) * 1000 },
  { name: keyField, type: "text", value: keyOf },
]

export interface Layout {
  readonly columns: ReadonlyArray<Column>
  readonly missing: ReadonlyArray<NewField>
}

/** A Kanban card's title is the primary field, so the todo's text goes there if it can. */
export const layoutFor = (fields: ReadonlyArray<Field>): Effect.Effect<Layout, InvalidInput> => {
  const primary = fields.find(
    (field) => field.is_primary && field.type === types.text && !details.some(({ name }) => name === field.field_name),
  )
  const title: Column = { name: primary?.field_name ?? "Todo", type: "text", value: (todo) => todo.text }
  const columns = [title, ...details]
  const typeOf = new Map(fields.map((field) => [field.field_name, field.type]))
  const clash = columns.find(({ name, type }) => typeOf.has(name) && typeOf.get(name) !== types[type])
  if (clash) {
    return new InvalidInput({
      code: "lark_field_type",
      problem: `The table's field "${clash.name}" is not a ${clash.type} field.`,
      hint: "Rename it, and loopx adds its own. The table was left as it is.",
    })
  }
  const missing = columns
    .filter(({ name }) => !typeOf.has(name))
    .map(({ name, type, options }) => ({
      field_name: name,
      type: types[type],
      property: options && { options: options.map((option) => ({ name: option })) },
    }))
  return Effect.succeed({ columns, missing })
}

/** Lark takes text as a string and gives it back in segments, and leaves empty cells out. */
const plain = (cell: unknown): string => {
  if (Array.isArray(cell)) return cell.map(plain).join("")
  if (Predicate.hasProperty(cell, "text")) return plain(cell.text)
  return typeof cell === "string" || typeof cell === "number" ? String(cell) : ""
}

export interface Changes {
  readonly create: ReadonlyArray<{ readonly todo_id: string; readonly fields: Cells }>
  /** Only the cells that differ. */
  readonly update: ReadonlyArray<{ readonly todo_id: string; readonly record_id: string; readonly fields: Cells }>
  /** Todos with several rows. Each row is kept current, and none is deleted. */
  readonly duplicated: ReadonlyArray<string>
}

export const changesFor = (
  { goal_id, todos }: Projections.PublicTodos,
  columns: ReadonlyArray<Column>,
  rows: ReadonlyArray<Row>,
): Changes => {
  const rowsByKey = Map.groupBy(rows, (row) => plain(row.fields[keyField]))
  const cards = todos.map((todo) => ({
    todo_id: todo.todo_id,
    rows: rowsByKey.get(keyOf(todo, goal_id)) ?? [],
    cellsUnlike: (row: Row["fields"]): Cells =>
      Object.fromEntries(
        columns
          .map(({ name, value }) => [name, value(todo, goal_id)] as const)
          .filter(([name, value]) => plain(value) !== plain(row[name])),
      ),
  }))
  return {
    create: cards.flatMap(({ todo_id, rows, cellsUnlike }) =>
      rows.length > 0 ? [] : [{ todo_id, fields: cellsUnlike({}) }],
    ),
    update: cards
      .flatMap(({ todo_id, rows, cellsUnlike }) =>
        rows.map(({ record_id, fields }) => ({ todo_id, record_id, fields: cellsUnlike(fields) })),
      )
      .filter(({ fields }) => Object.keys(fields).length > 0),
    duplicated: cards.filter(({ rows }) => rows.length > 1).map(({ todo_id }) => todo_id),
  }
}
