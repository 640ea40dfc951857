/** Moving a todo to another place in the running order. */
import { Refused } from "@loopx/core"
import * as Leases from "../../facts/Leases.ts"
import { findWork } from "../../facts/Lookup.ts"
import { permit } from "../../facts/TodoState.ts"
import { inRunningOrder } from "../../facts/Upcoming.ts"
import { invalid } from "../../model/Check.ts"
import { type Todo, placeOf } from "../../model/Todo.ts"
import type { Request } from "../../store/Store.ts"
import type { Caller } from "../../store/Transaction.ts"
import { placed, relinked, saveOrder, unfinishedWork, waitsAlike } from "../../writes/Order.ts"
import { transact } from "../Authority.ts"

/** Where a todo is to go. */
export type Destination = { readonly before: string } | { readonly after: string }

/** Takes the todo out of its plan's sequence and puts it in at the target. Stated dependencies stay. */
const spliced = (todos: ReadonlyArray<Todo>, moved: Todo, target: Todo, isBefore: boolean): ReadonlyArray<Todo> => {
  const planned = new Set(todos.filter(({ plan_key }) => plan_key).map(({ todo_id }) => todo_id))
  const follows = (todo: Todo) =>
    todo.plan_key && !todo.waits_by_hand
      ? (todo.waits_for ?? []).filter((id) => planned.has(id) && !todo.plan_item?.needs?.includes(id))
      : []
  const replacing = (todo: Todo, old: ReadonlyArray<string>, ids: ReadonlyArray<string>) =>
    relinked(todo, (id) => old.includes(id), ids)
  const [id, targetId] = [moved.todo_id, target.todo_id]
  const without = todos.map((todo) => {
    if (todo.todo_id === id) return replacing(todo, follows(todo), [])
    return follows(todo).includes(id) ? replacing(todo, [id], follows(moved)) : todo
  })
  const inSequence = follows(target).length > 0 || todos.some((todo) => follows(todo).includes(targetId))
  if (!inSequence || !planned.has(id)) return without

  const ahead = follows(without.find((todo) => todo.todo_id === targetId) ?? target)
  const holds = moved.status !== "suggested"
  return without.map((todo) => {
    if (todo.todo_id === id) return replacing(todo, [], isBefore ? ahead : [targetId])
    if (isBefore) return holds && todo.todo_id === targetId ? replacing(todo, ahead, [id]) : todo
    return holds && follows(todo).includes(targetId) ? replacing(todo, [targetId], [id]) : todo
  })
}

/** Puts a todo right before or after another, whose priority it takes. */
export const move = (caller: Caller, todoId: string, to: Destination): Request<Todo> =>
  transact(caller, function* (tx) {
    const isBefore = "before" in to
    const todo = yield* findWork(tx, todoId)
    const target = yield* findWork(tx, isBefore ? to.before : to.after)
    const rule = yield* permit(tx, todo, (by) => ({ _tag: "Edit", by, touchesAuthority: true }))
    const [id, targetId] = [todo.todo_id, target.todo_id]
    const place = `${isBefore ? "before" : "after"} ${targetId}`
    if (id === targetId) return yield* invalid("same_todo", `${id} cannot move ${place}.`, "Name another todo.")
    const refuse = (cause: string, hint: string) =>
      new Refused({ code: "cannot_move", problem: `${id} cannot move ${place}: ${cause}.`, hint })

    const old = new Map((yield* unfinishedWork(tx)).map((each) => [each.todo_id, each]))
    const gone = [todo, target].find(({ todo_id }) => !old.has(todo_id))
    if (gone) return yield* refuse(`${gone.todo_id} is no unfinished work`, "See what is left with `loopx todo list`.")
    const { live } = yield* Leases.survey(tx)
    const running = live.find(({ todo_id }) => todo_id === id || (isBefore && todo_id === targetId))
    if (running) return yield* refuse(`${running.todo_id} is running`, "To run a todo next, move it --after that one.")

    const others = [...old.values()].filter(({ todo_id }) => todo_id !== id).toSorted((a, b) => placeOf(a) - placeOf(b))
    const at = others.findIndex(({ todo_id }) => todo_id === targetId) + (isBefore ? 0 : 1)
    // An agent goes on with what it has taken up, so a todo can pass that only by being taken up too.
    const { claimed_by, claimed_at } = isBefore && todo.claimed_by === undefined ? target : todo
    const moved = { ...todo, priority: target.priority, claimed_by, claimed_at, updated_at: tx.at }
    const arranged = spliced(placed(others.toSpliced(at, 0, moved)), todo, target, isBefore)

    const changed = arranged.filter((each) => {
      const before = old.get(each.todo_id)
      return each.todo_id === id || each.order !== before?.order || (before && !waitsAlike(each, before))
    })
    const order = inRunningOrder(arranged).map(({ todo_id }) => todo_id)
    if (order.indexOf(id) < order.indexOf(targetId) !== isBefore) {
      const late = arranged.find(({ todo_id }) => todo_id === (isBefore ? id : targetId))
      const cause = late?.waits_for
        ? `${late.todo_id} depends on ${late.waits_for.join(", ")}`
        : "an agent has one of them"
      return yield* refuse(
        cause,
        `Move that first, or change it with \`loopx todo update ${late?.todo_id} --depends-on ID\`.`,
      )
    }
    yield* saveOrder(tx, changed, { kind: "todo_move", summary: `Moved ${place}.`, subject: id, rule })
    return yield* findWork(tx, id)
  })
