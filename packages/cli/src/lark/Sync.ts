/** The Lark sink: a table that shows a goal's public todos, and never writes back. */
import type { LoopxError } from "@loopx/core"
import { type Caller, DryRun, Projections, type Store } from "@loopx/interpreter"
import { Effect } from "effect"
import type { HttpClient } from "effect/http"
import * as Board from "./Board.ts"
import * as Client from "./Client.ts"
import type { Settings } from "./Settings.ts"

export interface Report {
  readonly goal_id: string
  /** The event as of which the table is current. */
  readonly seq: number
  readonly dry_run: boolean
  readonly fields_added: ReadonlyArray<string>
  /** Todo ids. */
  readonly created: ReadonlyArray<string>
  readonly updated: ReadonlyArray<string>
  readonly duplicated: ReadonlyArray<string>
  readonly unchanged: number
}

const reconcile = Effect.fnUntraced(function* (
  caller: Caller,
  table: Client.Table,
): Effect.fn.Return<Report, LoopxError, Store> {
  const board = yield* Projections.publicTodos(caller)
  const { columns, missing } = yield* Board.layoutFor(yield* table.fields)
  const fields_added = missing.map((field) => field.field_name)
  const present = columns.map(({ name }) => name).filter((name) => !fields_added.includes(name))
  const rows = present.includes(Board.keyField) ? yield* table.rows(present) : []
  const { create, update, duplicated } = Board.changesFor(board, columns, rows)
  const dry_run = yield* DryRun
  if (!dry_run) {
    yield* Effect.forEach(missing, table.addField)
    yield* table.create(create.map(({ fields }) => ({ fields })))
    yield* table.update(update.map(({ record_id, fields }) => ({ record_id, fields })))
  }
  const created = create.map(({ todo_id }) => todo_id)
  const updated = [...new Set(update.map(({ todo_id }) => todo_id))]
  const unchanged = board.todos.length - created.length - updated.length
  return { goal_id: board.goal_id, seq: board.seq, dry_run, fields_added, created, updated, duplicated, unchanged }
})

/** It compares the whole table even when the goal has not changed, since people edit and delete rows. */
export const sync = Effect.fnUntraced(function* (
  caller: Caller,
  settings: Settings,
): Effect.fn.Return<Report, LoopxError, Store | HttpClient.HttpClient> {
  const table = yield* Client.open(settings)
  let report = yield* reconcile(caller, table)
  if (report.dry_run) return report
  const catchUp = Effect.map(reconcile(caller, table), (more) => {
    const created = [...new Set([...report.created, ...more.created])]
    const updated = [...new Set([...report.updated, ...more.updated])].filter((id) => !created.includes(id))
    const unchanged = more.created.length + more.updated.length + more.unchanged - created.length - updated.length
    report = { ...more, fields_added: report.fields_added, created, updated, unchanged }
  })
  yield* Projections.sync(caller, {
    name: `lark/${settings.tableId}`,
    // The goal may have moved on while the table was being written.
    write: ({ seq }) => (seq > report.seq ? catchUp : Effect.void),
  })
  return report
})
