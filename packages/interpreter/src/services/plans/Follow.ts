/** Keeping a goal and its plan's file in step while it runs. It loads the parsers, as `Import.ts` does. */
import { Effect } from "effect"
import type { LoopxError } from "@loopx/core"
import { match, withoutNumber, wordingOf } from "../../model/plan/Matching.ts"
import type { Item, Source } from "../../model/plan/Reading.ts"
import { tick } from "../../model/plan/Ticking.ts"
import type { PlanRecord } from "../../model/PlanRecord.ts"
import type { Todo } from "../../model/Todo.ts"
import type { Steps } from "../../store/Rows.ts"
import { DryRun, type Store } from "../../store/Store.ts"
import type { Caller } from "../../store/Transaction.ts"
import type { View } from "../../store/View.ts"
import type { Rewrite } from "../../workspace/Workspace.ts"
import { amend, inspect } from "../Transactions.ts"
import { type ImportOptions, type Imported, importFrom, plannedIn, reread } from "./Import.ts"

/** Whether the file was last written while an agent worked in the owner's folder. */
const mayBeAnAgents = Effect.fnUntraced(function* (view: View, { modifiedAt }: Source): Steps<boolean> {
  return (yield* view.turns({ limit: 20 })).some(
    ({ mode, started_at, settled_at }) =>
      mode !== "worktree" &&
      modifiedAt !== undefined &&
      modifiedAt >= Date.parse(started_at) &&
      (settled_at === undefined || modifiedAt <= Date.parse(settled_at)),
  )
})

/**
 * Imports a plan, unless its edits could be an agent's. `unasked` says that the owner did not name the file just now:
 * then a file with none of the goal's items, as after a switch of branches, is not taken either.
 */
export const importIfOwners = Effect.fnUntraced(function* (
  caller: Caller,
  source: Source,
  options: ImportOptions = {},
  unasked = false,
): Effect.fn.Return<Imported, LoopxError, Store> {
  const { file } = source
  const { record, suspect } = yield* inspect(caller, function* (view) {
    const record = file === undefined ? undefined : view.goal.plans?.find((plan) => plan.file === file)
    return { record, suspect: record !== undefined && (record.held === true || (yield* mayBeAnAgents(view, source))) }
  })
  if (!suspect && !unasked) return yield* importFrom(caller, source, options)
  const { added, changes = [], known } = yield* Effect.provideService(importFrom(caller, source, options), DryRun, true)
  const isHeld = suspect && (added.length > 0 || changes.length > 0)
  if (!isHeld && (known > 0 || !unasked)) return yield* importFrom(caller, source, options)
  if (isHeld && !record?.held) {
    yield* amend(caller, function* (tx) {
      const plans = tx.goal.plans?.map((plan) => (plan.file === file ? { ...plan, held: true } : plan))
      yield* tx.record({ kind: "plan_held", summary: `${file} changed during a turn.`, goal: { ...tx.goal, plans } })
    })
  }
  const cause = isHeld
    ? "changed while an agent could write to it, so loopx cannot tell whose edits those are"
    : "now has none of the goal's items"
  const summary = `${file} ${cause}. The todos stay as they are. To take it as it is: loopx todo import ${file}`
  return { added: [], known, notes: [], changes: [{ kind: "kept", summary }] }
})

/** Ticks the todo's item in whichever version of the plan the commit has. A plan without it stays as it is. */
export const tickOf = Effect.fnUntraced(function* (
  caller: Caller,
  record: PlanRecord,
  path: string,
  todo: Todo,
): Effect.fn.Return<Rewrite, LoopxError, Store> {
  const { todos, events } = yield* inspect(caller, function* (view) {
    const todos = (yield* plannedIn(view)).filter(({ plan_item }) => plan_item?.file === path)
    return { todos, events: yield* view.history(todo.todo_id, { limit: Infinity }) }
  })
  const versions = [todo, ...events.flatMap(({ records }) => records.todos ?? [])].filter(
    ({ todo_id }) => todo_id === todo.todo_id,
  )
  // This version may hold an item that the owner has since deleted, and that only resembles the todo.
  const isItsOwn = ({ text }: Item) =>
    versions.some(
      (was) =>
        was.plan_key?.split("-")[0] === wordingOf(text) ||
        wordingOf(withoutNumber(was.text)) === wordingOf(withoutNumber(text)),
    )
  const apply = (bytes: Uint8Array) =>
    Effect.match(reread({ name: path, files: [{ name: path, bytes }] }, record), {
      onFailure: () => bytes,
      onSuccess: ({ plan }) => {
        const found = [...match(plan.items, todos, new Set(todos), false)]
        const [item] = found.find(([, { todo_id }]) => todo_id === todo.todo_id) ?? []
        return item && isItsOwn(item) ? tick(bytes, plan, item) : bytes
      },
    })
  return { path, apply }
})
